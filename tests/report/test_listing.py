"""Source listings, with the sites marked in them."""

import re

from halfweave.report.listing import listing

KERNEL = """\ufeff// caf\u00e9 <b>\r
#define DECLARE(n) float made_##n = 1\r
float twice(float a) { return 2 * a; } float thrice(float a) { return 3 * a; }\r
__kernel void k(__global float *out) { DECLARE(here);\r
    out[0] = twice(thrice(made_here)) * 0.1; }\r
"""


def test_each_site_is_marked_where_it_is_declared(desk):
    lines = list(listing("k.cl", KERNEL.encode(), desk.kernel(KERNEL).space.sites))
    plain = [re.sub(r"</?span[^>]*>", "", line.html).replace("<mark>", "[").replace("</mark>", "]") for line in lines]
    assert plain[0] == "// caf\u00e9 &lt;b&gt;"
    assert plain[2] == "float [twice](float [a]) { return 2 * a; } float [thrice](float [a]) { return 3 * a; }"
    assert [{site.name for site in line.sites} for line in lines[3:]] == [{"k.out", "k.made_here"}, {"k.literals"}]


def test_a_long_file_is_cut_down_to_its_sites(desk):
    source = "\n" * 500 + "__kernel void k(__global float *out) { *out = 1; }"
    lines = listing("k.cl", source.encode(), desk.kernel(source).space.sites)
    assert [(line.number, line.skipped) for line in lines] == [(499, 498), (500, 0), (501, 0)]
