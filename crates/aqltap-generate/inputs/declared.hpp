// Functions that the installed headers of HIP 5.2 lack: what the compiler calls, roctx, and later ones
// that the newest headers lack or whose parameters tools know by these names and types.
// A function that a later release only renamed (X_spt, XR0600)
// takes the signature of X, and needs no line here. Structs behind pointers are never read.
#pragma once

#include <hip/hip_ext.h>
#include <hip/hip_runtime_api.h>

// NOLINTBEGIN
extern "C" {

void **__hipRegisterFatBinary(const void *data);
void __hipUnregisterFatBinary(void **modules);
void __hipRegisterFunction(void **modules, const void *hostFunction, const char *deviceFunction, const char *deviceName,
                           unsigned threadLimit, void *tid, void *bid, void *blockDim, void *gridDim, void *wSize);
void __hipRegisterVar(void **modules, void *var, const char *hostVar, const char *deviceVar, int ext, size_t size,
                      int constant, int global);
void __hipRegisterManagedVar(void *hipModule, void **pointer, void *init_value, const char *name, size_t size,
                             unsigned align);
void __hipRegisterSurface(void **modules, void *var, const char *hostVar, const char *deviceVar, int type, int ext);
void __hipRegisterTexture(void **modules, void *var, const char *hostVar, const char *deviceVar, int type, int norm,
                          int ext);

hipError_t hipLaunchHostFunc(hipStream_t stream, void (*fn)(void *), void *userData);
hipError_t hipLaunchKernelExC(const void *config, const void *fPtr, void **args);
hipError_t hipDrvLaunchKernelEx(const void *config, hipFunction_t f, void **params, void **extra);
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                            unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                                            unsigned sharedMemBytes, hipStream_t stream, void **kernelParams);
hipError_t hipModuleLaunchCooperativeKernelMultiDevice(void *launchParamsList, unsigned numDevices, unsigned flags);
hipError_t hipGraphUpload(hipGraphExec_t graphExec, hipStream_t stream);
hipError_t hipGraphAddNode(hipGraphNode_t *pGraphNode, hipGraph_t graph, const hipGraphNode_t *pDependencies,
                           size_t numDependencies, void *nodeParams);
hipError_t hipGraphInstantiateWithParams(hipGraphExec_t *pGraphExec, hipGraph_t graph, void *instantiateParams);
hipError_t hipGraphNodeSetEnabled(hipGraphExec_t hGraphExec, hipGraphNode_t hNode, unsigned isEnabled);
hipError_t hipStreamBeginCaptureToGraph(hipStream_t stream, hipGraph_t graph, const hipGraphNode_t *dependencies,
                                        const void *dependencyData, size_t numDependencies, hipStreamCaptureMode mode);
hipError_t hipExtHostAlloc(void **ptr, size_t size, unsigned flags);
hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream, unsigned flags);

hipError_t hipMemcpyAtoA(void *dstArray, size_t dstOffset, void *srcArray, size_t srcOffset, size_t ByteCount);
hipError_t hipMemcpyAtoD(void *dstDevice, void *srcArray, size_t srcOffset, size_t ByteCount);
hipError_t hipMemcpyDtoA(void *dstArray, size_t dstOffset, void *srcDevice, size_t ByteCount);
hipError_t hipMemcpyAtoHAsync(void *dstHost, void *srcArray, size_t srcOffset, size_t ByteCount, hipStream_t stream);
hipError_t hipMemcpyHtoAAsync(void *dstArray, size_t dstOffset, const void *srcHost, size_t ByteCount,
                              hipStream_t stream);
hipError_t hipMemcpy2DArrayToArray(void *dst, size_t wOffsetDst, size_t hOffsetDst, const void *src, size_t wOffsetSrc,
                                   size_t hOffsetSrc, size_t width, size_t height, hipMemcpyKind kind);
hipError_t hipMemcpy3DPeer(void *p);
hipError_t hipMemcpy3DPeerAsync(void *p, hipStream_t stream);
hipError_t hipMemcpyBatchAsync(void *dsts, void *srcs, void *sizes, size_t count, void *attrs, void *attrsIdxs,
                               size_t numAttrs, size_t *failIdx, hipStream_t stream);
hipError_t hipMemcpy3DBatchAsync(size_t numOps, void *opList, size_t *failIdx, unsigned long long flags,
                                 hipStream_t stream);
hipError_t hipMemsetD2D8(void *dst, size_t dstPitch, uint8_t value, size_t width, size_t height);
hipError_t hipMemsetD2D16(void *dst, size_t dstPitch, uint16_t value, size_t width, size_t height);
hipError_t hipMemsetD2D32(void *dst, size_t dstPitch, uint32_t value, size_t width, size_t height);
hipError_t hipMemsetD2D8Async(void *dst, size_t dstPitch, uint8_t value, size_t width, size_t height,
                              hipStream_t stream);
hipError_t hipMemsetD2D16Async(void *dst, size_t dstPitch, uint16_t value, size_t width, size_t height,
                               hipStream_t stream);
hipError_t hipMemsetD2D32Async(void *dst, size_t dstPitch, uint32_t value, size_t width, size_t height,
                               hipStream_t stream);

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
int roctxGetThreadId(uint64_t *tid);
int roctxProfilerPause(uint64_t tid);
int roctxProfilerResume(uint64_t tid);
int roctxNameOsThread(const char *name);
int roctxNameHsaAgent(const char *name, const void *agent);
int roctxNameHipDevice(const char *name, int device_id);
int roctxNameHipStream(const char *name, const void *stream);
}
// NOLINTEND
