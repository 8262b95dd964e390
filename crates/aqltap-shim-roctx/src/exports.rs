// Generated from ROCm's headers by `cargo xtask generate`. Do not edit.

aqltap_shim::exports! {
    // RoctxCore, RoctxControl, RoctxName
    [7, 3, 5];
    roctxMarkA = 1,
    roctxRangePushA = 2,
    roctxRangePop = 3,
    roctxRangeStartA = 4,
    roctxRangeStop = 5,
    roctxGetThreadId = 6,
    roctxProfilerPause = 8,
    roctxProfilerResume = 9,
    roctxNameOsThread = 11,
    roctxNameHsaAgent = 12,
    roctxNameHipDevice = 13,
    roctxNameHipStream = 14,
}
