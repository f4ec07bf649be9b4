/* The values of several threads, with an operator for each that one value has. */
template <class $T, int $N> struct alignas(sizeof($T) * $N < 16 ? sizeof($T) * $N : 16) $lanes {
    $T $lane[$N];
    $lanes() = default;
    __device__ explicit $lanes($T $x) { for (int $i = 0; $i < $N; $i++) $lane[$i] = $x; }
    template <class $A, class $B, class... $C>
    __device__ $lanes($A $a, $B $b, $C... $more) : $lane{$T($a), $T($b), $T($more)...} {}
};
template <int $Bytes> struct $mask { typedef int $type; };
template <> struct $mask<1> { typedef signed char $type; };
template <> struct $mask<2> { typedef short $type; };
template <> struct $mask<8> { typedef long long $type; };
#define $FUNCTION template <class $T, int $N> __device__ inline
#define $EACH($Result, $value) { $lanes<$Result, $N> $r; for (int $i = 0; $i < $N; $i++) $r.$lane[$i] = $value; return $r; }
#define $UNARY($op) $FUNCTION auto operator $op($lanes<$T, $N> $a) $EACH($T, $op $a.$lane[$i])
#define $BINARY($op) $FUNCTION auto operator $op($lanes<$T, $N> $a, $lanes<$T, $N> $b) $EACH($T, $a.$lane[$i] $op $b.$lane[$i])
#define $COMPARISON($op) $FUNCTION auto operator $op($lanes<$T, $N> $a, $lanes<$T, $N> $b) \
    $EACH(typename $mask<sizeof($T)>::$type, -($a.$lane[$i] $op $b.$lane[$i]))
$UNARY(+) $UNARY(-) $UNARY(~)
$BINARY(+) $BINARY(-) $BINARY(*) $BINARY(/) $BINARY(%) $BINARY(&) $BINARY(|) $BINARY(^) $BINARY(<<) $BINARY(>>)
$COMPARISON(<) $COMPARISON(<=) $COMPARISON(>) $COMPARISON(>=) $COMPARISON(==) $COMPARISON(!=)
