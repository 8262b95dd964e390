// A thousand kernels, `k000` to `k999`.
#define ONE(name) \
  kernel void name(void) {}
#define TEN(p) \
  ONE(p##0) ONE(p##1) ONE(p##2) ONE(p##3) ONE(p##4) ONE(p##5) ONE(p##6) ONE(p##7) ONE(p##8) ONE(p##9)
#define HUNDRED(p) \
  TEN(p##0) TEN(p##1) TEN(p##2) TEN(p##3) TEN(p##4) TEN(p##5) TEN(p##6) TEN(p##7) TEN(p##8) TEN(p##9)

HUNDRED(k0) HUNDRED(k1) HUNDRED(k2) HUNDRED(k3) HUNDRED(k4)
HUNDRED(k5) HUNDRED(k6) HUNDRED(k7) HUNDRED(k8) HUNDRED(k9)
