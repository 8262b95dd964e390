//! An HSA proxy-queue packet interceptor for AMD ROCm.
