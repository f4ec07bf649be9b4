typedef struct {
    double position, speed;
    int id;
} Particle;

typedef struct {
    int steps;
    double dt;
} Settings;
