#version 450
// What TF.js's WebGL backend offers every program. Names that start with tf_ are ours.

struct ivec5 { int x; int y; int z; int w; int u; };
struct ivec6 { int x; int y; int z; int w; int u; int v; };

int tf_index;
float tf_value;
vec2 resultUV;

void setOutput(float value) { tf_value = value; }

// Through a function, because the compiler refuses a constant that is not finite.
float tf_from_bits(uint bits) { return uintBitsToFloat(bits); }
#define NAN tf_from_bits(0x7fc00000u)
#define INFINITY tf_from_bits(0x7f800000u)

// Drivers assume that no value is NaN or infinite, so these look at the bits.
bool tf_isnan(float x) { return (floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u; }
bool tf_isinf(float x) { return (floatBitsToUint(x) & 0x7fffffffu) == 0x7f800000u; }
bvec4 tf_isnan(vec4 x) { return bvec4(tf_isnan(x.x), tf_isnan(x.y), tf_isnan(x.z), tf_isnan(x.w)); }
bvec4 tf_isinf(vec4 x) { return bvec4(tf_isinf(x.x), tf_isinf(x.y), tf_isinf(x.z), tf_isinf(x.w)); }

// In TF.js, `round` gives an integer and takes halves up.
int tf_round(float x) { return int(floor(x + 0.5)); }
ivec4 tf_round(vec4 x) { return ivec4(floor(x + vec4(0.5))); }

// Drivers disagree on `%` of a negative number.
int imod(int a, int b) { return a - b * (a / b); }

// The floor of a quotient, given its sign.
int idiv(int a, int b, float signum) { return a / b - int(signum < 0.0 && imod(a, b) != 0); }

// A number from 0 up to 1 that depends on the seed and on the output element.
float random(float seed) {
  uint bits = uint(tf_index) * 0x9e3779b9u + floatBitsToUint(seed);
  bits = (bits ^ (bits >> 16u)) * 0x85ebca6bu;
  bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
  return float((bits ^ (bits >> 16u)) >> 8u) / 16777216.0;
}
