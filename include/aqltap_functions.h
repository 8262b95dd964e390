/* Generated from ROCm's headers by `cargo xtask generate`. Do not edit.
 * The headers are Copyright (c) Advanced Micro Devices, Inc., under the MIT (HIP) and NCSA (HSA) licences.
 *
 * For each function F: its id, AQLTAP_ID_F, and, unless it takes none, its arguments, aqltap_F_args. */
#ifndef AQLTAP_FUNCTIONS_H
#define AQLTAP_FUNCTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN */
enum {
  AQLTAP_ID___hipGetPCH = 0,
  AQLTAP_ID___hipPopCallConfiguration = 1,
  AQLTAP_ID___hipPushCallConfiguration = 2,
  AQLTAP_ID___hipRegisterFatBinary = 3,
  AQLTAP_ID___hipRegisterFunction = 4,
  AQLTAP_ID___hipRegisterManagedVar = 5,
  AQLTAP_ID___hipRegisterSurface = 6,
  AQLTAP_ID___hipRegisterTexture = 7,
  AQLTAP_ID___hipRegisterVar = 8,
  AQLTAP_ID___hipUnregisterFatBinary = 9,
  AQLTAP_ID_hipApiName = 10,
  AQLTAP_ID_hipArray3DCreate = 11,
  AQLTAP_ID_hipArrayCreate = 12,
  AQLTAP_ID_hipArrayDestroy = 13,
  AQLTAP_ID_hipBindTexture = 14,
  AQLTAP_ID_hipBindTexture2D = 15,
  AQLTAP_ID_hipBindTextureToArray = 16,
  AQLTAP_ID_hipBindTextureToMipmappedArray = 17,
  AQLTAP_ID_hipChooseDevice = 18,
  AQLTAP_ID_hipChooseDeviceR0600 = 19,
  AQLTAP_ID_hipConfigureCall = 20,
  AQLTAP_ID_hipCreateChannelDesc = 21,
  AQLTAP_ID_hipCreateSurfaceObject = 22,
  AQLTAP_ID_hipCreateTextureObject = 23,
  AQLTAP_ID_hipCtxCreate = 24,
  AQLTAP_ID_hipCtxDestroy = 25,
  AQLTAP_ID_hipCtxDisablePeerAccess = 26,
  AQLTAP_ID_hipCtxEnablePeerAccess = 27,
  AQLTAP_ID_hipCtxGetApiVersion = 28,
  AQLTAP_ID_hipCtxGetCacheConfig = 29,
  AQLTAP_ID_hipCtxGetCurrent = 30,
  AQLTAP_ID_hipCtxGetDevice = 31,
  AQLTAP_ID_hipCtxGetFlags = 32,
  AQLTAP_ID_hipCtxGetSharedMemConfig = 33,
  AQLTAP_ID_hipCtxPopCurrent = 34,
  AQLTAP_ID_hipCtxPushCurrent = 35,
  AQLTAP_ID_hipCtxSetCacheConfig = 36,
  AQLTAP_ID_hipCtxSetCurrent = 37,
  AQLTAP_ID_hipCtxSetSharedMemConfig = 38,
  AQLTAP_ID_hipCtxSynchronize = 39,
  AQLTAP_ID_hipDestroyExternalMemory = 40,
  AQLTAP_ID_hipDestroyExternalSemaphore = 41,
  AQLTAP_ID_hipDestroySurfaceObject = 42,
  AQLTAP_ID_hipDestroyTextureObject = 43,
  AQLTAP_ID_hipDeviceCanAccessPeer = 44,
  AQLTAP_ID_hipDeviceComputeCapability = 45,
  AQLTAP_ID_hipDeviceDisablePeerAccess = 46,
  AQLTAP_ID_hipDeviceEnablePeerAccess = 47,
  AQLTAP_ID_hipDeviceGet = 48,
  AQLTAP_ID_hipDeviceGetAttribute = 49,
  AQLTAP_ID_hipDeviceGetByPCIBusId = 50,
  AQLTAP_ID_hipDeviceGetCacheConfig = 51,
  AQLTAP_ID_hipDeviceGetDefaultMemPool = 52,
  AQLTAP_ID_hipDeviceGetLimit = 53,
  AQLTAP_ID_hipDeviceGetMemPool = 54,
  AQLTAP_ID_hipDeviceGetName = 55,
  AQLTAP_ID_hipDeviceGetP2PAttribute = 56,
  AQLTAP_ID_hipDeviceGetPCIBusId = 57,
  AQLTAP_ID_hipDeviceGetSharedMemConfig = 58,
  AQLTAP_ID_hipDeviceGetStreamPriorityRange = 59,
  AQLTAP_ID_hipDeviceGetUuid = 60,
  AQLTAP_ID_hipDevicePrimaryCtxGetState = 61,
  AQLTAP_ID_hipDevicePrimaryCtxRelease = 62,
  AQLTAP_ID_hipDevicePrimaryCtxReset = 63,
  AQLTAP_ID_hipDevicePrimaryCtxRetain = 64,
  AQLTAP_ID_hipDevicePrimaryCtxSetFlags = 65,
  AQLTAP_ID_hipDeviceReset = 66,
  AQLTAP_ID_hipDeviceSetCacheConfig = 67,
  AQLTAP_ID_hipDeviceSetMemPool = 68,
  AQLTAP_ID_hipDeviceSetSharedMemConfig = 69,
  AQLTAP_ID_hipDeviceSynchronize = 70,
  AQLTAP_ID_hipDeviceTotalMem = 71,
  AQLTAP_ID_hipDriverGetVersion = 72,
  AQLTAP_ID_hipDrvLaunchKernelEx = 73,
  AQLTAP_ID_hipDrvMemcpy2DUnaligned = 74,
  AQLTAP_ID_hipDrvMemcpy3D = 75,
  AQLTAP_ID_hipDrvMemcpy3DAsync = 76,
  AQLTAP_ID_hipDrvPointerGetAttributes = 77,
  AQLTAP_ID_hipEventCreate = 78,
  AQLTAP_ID_hipEventCreateWithFlags = 79,
  AQLTAP_ID_hipEventDestroy = 80,
  AQLTAP_ID_hipEventElapsedTime = 81,
  AQLTAP_ID_hipEventQuery = 82,
  AQLTAP_ID_hipEventRecord = 83,
  AQLTAP_ID_hipEventRecordWithFlags = 84,
  AQLTAP_ID_hipEventRecord_spt = 85,
  AQLTAP_ID_hipEventSynchronize = 86,
  AQLTAP_ID_hipExtGetLinkTypeAndHopCount = 87,
  AQLTAP_ID_hipExtLaunchKernel = 88,
  AQLTAP_ID_hipExtLaunchMultiKernelMultiDevice = 89,
  AQLTAP_ID_hipExtMallocWithFlags = 90,
  AQLTAP_ID_hipExtModuleLaunchKernel = 91,
  AQLTAP_ID_hipExtStreamCreateWithCUMask = 92,
  AQLTAP_ID_hipExtStreamGetCUMask = 93,
  AQLTAP_ID_hipExternalMemoryGetMappedBuffer = 94,
  AQLTAP_ID_hipFree = 95,
  AQLTAP_ID_hipFreeArray = 96,
  AQLTAP_ID_hipFreeAsync = 97,
  AQLTAP_ID_hipFreeHost = 98,
  AQLTAP_ID_hipFreeMipmappedArray = 99,
  AQLTAP_ID_hipFuncGetAttribute = 100,
  AQLTAP_ID_hipFuncGetAttributes = 101,
  AQLTAP_ID_hipFuncSetAttribute = 102,
  AQLTAP_ID_hipFuncSetCacheConfig = 103,
  AQLTAP_ID_hipFuncSetSharedMemConfig = 104,
  AQLTAP_ID_hipGLGetDevices = 105,
  AQLTAP_ID_hipGetChannelDesc = 106,
  AQLTAP_ID_hipGetDevice = 107,
  AQLTAP_ID_hipGetDeviceCount = 108,
  AQLTAP_ID_hipGetDeviceFlags = 109,
  AQLTAP_ID_hipGetDeviceProperties = 110,
  AQLTAP_ID_hipGetDevicePropertiesR0600 = 111,
  AQLTAP_ID_hipGetErrorName = 112,
  AQLTAP_ID_hipGetErrorString = 113,
  AQLTAP_ID_hipGetLastError = 114,
  AQLTAP_ID_hipGetMipmappedArrayLevel = 115,
  AQLTAP_ID_hipGetStreamDeviceId = 116,
  AQLTAP_ID_hipGetSymbolAddress = 117,
  AQLTAP_ID_hipGetSymbolSize = 118,
  AQLTAP_ID_hipGetTextureAlignmentOffset = 119,
  AQLTAP_ID_hipGetTextureObjectResourceDesc = 120,
  AQLTAP_ID_hipGetTextureObjectResourceViewDesc = 121,
  AQLTAP_ID_hipGetTextureObjectTextureDesc = 122,
  AQLTAP_ID_hipGetTextureReference = 123,
  AQLTAP_ID_hipGraphAddChildGraphNode = 124,
  AQLTAP_ID_hipGraphAddDependencies = 125,
  AQLTAP_ID_hipGraphAddEmptyNode = 126,
  AQLTAP_ID_hipGraphAddEventRecordNode = 127,
  AQLTAP_ID_hipGraphAddEventWaitNode = 128,
  AQLTAP_ID_hipGraphAddHostNode = 129,
  AQLTAP_ID_hipGraphAddKernelNode = 130,
  AQLTAP_ID_hipGraphAddMemcpyNode = 131,
  AQLTAP_ID_hipGraphAddMemcpyNode1D = 132,
  AQLTAP_ID_hipGraphAddMemcpyNodeFromSymbol = 133,
  AQLTAP_ID_hipGraphAddMemcpyNodeToSymbol = 134,
  AQLTAP_ID_hipGraphAddMemsetNode = 135,
  AQLTAP_ID_hipGraphChildGraphNodeGetGraph = 136,
  AQLTAP_ID_hipGraphClone = 137,
  AQLTAP_ID_hipGraphCreate = 138,
  AQLTAP_ID_hipGraphDestroy = 139,
  AQLTAP_ID_hipGraphDestroyNode = 140,
  AQLTAP_ID_hipGraphEventRecordNodeGetEvent = 141,
  AQLTAP_ID_hipGraphEventRecordNodeSetEvent = 142,
  AQLTAP_ID_hipGraphEventWaitNodeGetEvent = 143,
  AQLTAP_ID_hipGraphEventWaitNodeSetEvent = 144,
  AQLTAP_ID_hipGraphExecChildGraphNodeSetParams = 145,
  AQLTAP_ID_hipGraphExecDestroy = 146,
  AQLTAP_ID_hipGraphExecEventRecordNodeSetEvent = 147,
  AQLTAP_ID_hipGraphExecEventWaitNodeSetEvent = 148,
  AQLTAP_ID_hipGraphExecHostNodeSetParams = 149,
  AQLTAP_ID_hipGraphExecKernelNodeSetParams = 150,
  AQLTAP_ID_hipGraphExecMemcpyNodeSetParams = 151,
  AQLTAP_ID_hipGraphExecMemcpyNodeSetParams1D = 152,
  AQLTAP_ID_hipGraphExecMemcpyNodeSetParamsFromSymbol = 153,
  AQLTAP_ID_hipGraphExecMemcpyNodeSetParamsToSymbol = 154,
  AQLTAP_ID_hipGraphExecMemsetNodeSetParams = 155,
  AQLTAP_ID_hipGraphExecUpdate = 156,
  AQLTAP_ID_hipGraphGetEdges = 157,
  AQLTAP_ID_hipGraphGetNodes = 158,
  AQLTAP_ID_hipGraphGetRootNodes = 159,
  AQLTAP_ID_hipGraphHostNodeGetParams = 160,
  AQLTAP_ID_hipGraphHostNodeSetParams = 161,
  AQLTAP_ID_hipGraphInstantiate = 162,
  AQLTAP_ID_hipGraphInstantiateWithFlags = 163,
  AQLTAP_ID_hipGraphKernelNodeGetAttribute = 164,
  AQLTAP_ID_hipGraphKernelNodeGetParams = 165,
  AQLTAP_ID_hipGraphKernelNodeSetAttribute = 166,
  AQLTAP_ID_hipGraphKernelNodeSetParams = 167,
  AQLTAP_ID_hipGraphLaunch = 168,
  AQLTAP_ID_hipGraphLaunch_spt = 169,
  AQLTAP_ID_hipGraphMemcpyNodeGetParams = 170,
  AQLTAP_ID_hipGraphMemcpyNodeSetParams = 171,
  AQLTAP_ID_hipGraphMemcpyNodeSetParams1D = 172,
  AQLTAP_ID_hipGraphMemcpyNodeSetParamsFromSymbol = 173,
  AQLTAP_ID_hipGraphMemcpyNodeSetParamsToSymbol = 174,
  AQLTAP_ID_hipGraphMemsetNodeGetParams = 175,
  AQLTAP_ID_hipGraphMemsetNodeSetParams = 176,
  AQLTAP_ID_hipGraphNodeFindInClone = 177,
  AQLTAP_ID_hipGraphNodeGetDependencies = 178,
  AQLTAP_ID_hipGraphNodeGetDependentNodes = 179,
  AQLTAP_ID_hipGraphNodeGetType = 180,
  AQLTAP_ID_hipGraphRemoveDependencies = 181,
  AQLTAP_ID_hipGraphUpload = 182,
  AQLTAP_ID_hipGraphicsGLRegisterBuffer = 183,
  AQLTAP_ID_hipGraphicsGLRegisterImage = 184,
  AQLTAP_ID_hipGraphicsMapResources = 185,
  AQLTAP_ID_hipGraphicsResourceGetMappedPointer = 186,
  AQLTAP_ID_hipGraphicsSubResourceGetMappedArray = 187,
  AQLTAP_ID_hipGraphicsUnmapResources = 188,
  AQLTAP_ID_hipGraphicsUnregisterResource = 189,
  AQLTAP_ID_hipHccModuleLaunchKernel = 190,
  AQLTAP_ID_hipHostAlloc = 191,
  AQLTAP_ID_hipHostFree = 192,
  AQLTAP_ID_hipHostGetDevicePointer = 193,
  AQLTAP_ID_hipHostGetFlags = 194,
  AQLTAP_ID_hipHostMalloc = 195,
  AQLTAP_ID_hipHostRegister = 196,
  AQLTAP_ID_hipHostUnregister = 197,
  AQLTAP_ID_hipImportExternalMemory = 198,
  AQLTAP_ID_hipImportExternalSemaphore = 199,
  AQLTAP_ID_hipInit = 200,
  AQLTAP_ID_hipIpcCloseMemHandle = 201,
  AQLTAP_ID_hipIpcGetEventHandle = 202,
  AQLTAP_ID_hipIpcGetMemHandle = 203,
  AQLTAP_ID_hipIpcOpenEventHandle = 204,
  AQLTAP_ID_hipIpcOpenMemHandle = 205,
  AQLTAP_ID_hipKernelNameRef = 206,
  AQLTAP_ID_hipKernelNameRefByPtr = 207,
  AQLTAP_ID_hipLaunchByPtr = 208,
  AQLTAP_ID_hipLaunchCooperativeKernel = 209,
  AQLTAP_ID_hipLaunchCooperativeKernelMultiDevice = 210,
  AQLTAP_ID_hipLaunchCooperativeKernel_spt = 211,
  AQLTAP_ID_hipLaunchHostFunc = 212,
  AQLTAP_ID_hipLaunchHostFunc_spt = 213,
  AQLTAP_ID_hipLaunchKernel = 214,
  AQLTAP_ID_hipLaunchKernelExC = 215,
  AQLTAP_ID_hipLaunchKernel_spt = 216,
  AQLTAP_ID_hipMalloc = 217,
  AQLTAP_ID_hipMalloc3D = 218,
  AQLTAP_ID_hipMalloc3DArray = 219,
  AQLTAP_ID_hipMallocArray = 220,
  AQLTAP_ID_hipMallocAsync = 221,
  AQLTAP_ID_hipMallocFromPoolAsync = 222,
  AQLTAP_ID_hipMallocHost = 223,
  AQLTAP_ID_hipMallocManaged = 224,
  AQLTAP_ID_hipMallocMipmappedArray = 225,
  AQLTAP_ID_hipMallocPitch = 226,
  AQLTAP_ID_hipMemAddressFree = 227,
  AQLTAP_ID_hipMemAddressReserve = 228,
  AQLTAP_ID_hipMemAdvise = 229,
  AQLTAP_ID_hipMemAllocHost = 230,
  AQLTAP_ID_hipMemAllocPitch = 231,
  AQLTAP_ID_hipMemCreate = 232,
  AQLTAP_ID_hipMemExportToShareableHandle = 233,
  AQLTAP_ID_hipMemGetAccess = 234,
  AQLTAP_ID_hipMemGetAddressRange = 235,
  AQLTAP_ID_hipMemGetAllocationGranularity = 236,
  AQLTAP_ID_hipMemGetAllocationPropertiesFromHandle = 237,
  AQLTAP_ID_hipMemGetInfo = 238,
  AQLTAP_ID_hipMemImportFromShareableHandle = 239,
  AQLTAP_ID_hipMemMap = 240,
  AQLTAP_ID_hipMemMapArrayAsync = 241,
  AQLTAP_ID_hipMemPoolCreate = 242,
  AQLTAP_ID_hipMemPoolDestroy = 243,
  AQLTAP_ID_hipMemPoolExportPointer = 244,
  AQLTAP_ID_hipMemPoolExportToShareableHandle = 245,
  AQLTAP_ID_hipMemPoolGetAccess = 246,
  AQLTAP_ID_hipMemPoolGetAttribute = 247,
  AQLTAP_ID_hipMemPoolImportFromShareableHandle = 248,
  AQLTAP_ID_hipMemPoolImportPointer = 249,
  AQLTAP_ID_hipMemPoolSetAccess = 250,
  AQLTAP_ID_hipMemPoolSetAttribute = 251,
  AQLTAP_ID_hipMemPoolTrimTo = 252,
  AQLTAP_ID_hipMemPrefetchAsync = 253,
  AQLTAP_ID_hipMemPtrGetInfo = 254,
  AQLTAP_ID_hipMemRangeGetAttribute = 255,
  AQLTAP_ID_hipMemRangeGetAttributes = 256,
  AQLTAP_ID_hipMemRelease = 257,
  AQLTAP_ID_hipMemRetainAllocationHandle = 258,
  AQLTAP_ID_hipMemSetAccess = 259,
  AQLTAP_ID_hipMemUnmap = 260,
  AQLTAP_ID_hipMemcpy = 261,
  AQLTAP_ID_hipMemcpy2D = 262,
  AQLTAP_ID_hipMemcpy2DArrayToArray = 263,
  AQLTAP_ID_hipMemcpy2DAsync = 264,
  AQLTAP_ID_hipMemcpy2DAsync_spt = 265,
  AQLTAP_ID_hipMemcpy2DFromArray = 266,
  AQLTAP_ID_hipMemcpy2DFromArrayAsync = 267,
  AQLTAP_ID_hipMemcpy2DFromArrayAsync_spt = 268,
  AQLTAP_ID_hipMemcpy2DFromArray_spt = 269,
  AQLTAP_ID_hipMemcpy2DToArray = 270,
  AQLTAP_ID_hipMemcpy2DToArrayAsync = 271,
  AQLTAP_ID_hipMemcpy2DToArrayAsync_spt = 272,
  AQLTAP_ID_hipMemcpy2DToArray_spt = 273,
  AQLTAP_ID_hipMemcpy2D_spt = 274,
  AQLTAP_ID_hipMemcpy3D = 275,
  AQLTAP_ID_hipMemcpy3DAsync = 276,
  AQLTAP_ID_hipMemcpy3DAsync_spt = 277,
  AQLTAP_ID_hipMemcpy3DBatchAsync = 278,
  AQLTAP_ID_hipMemcpy3DPeer = 279,
  AQLTAP_ID_hipMemcpy3DPeerAsync = 280,
  AQLTAP_ID_hipMemcpy3D_spt = 281,
  AQLTAP_ID_hipMemcpyAsync = 282,
  AQLTAP_ID_hipMemcpyAsync_spt = 283,
  AQLTAP_ID_hipMemcpyAtoA = 284,
  AQLTAP_ID_hipMemcpyAtoD = 285,
  AQLTAP_ID_hipMemcpyAtoH = 286,
  AQLTAP_ID_hipMemcpyAtoHAsync = 287,
  AQLTAP_ID_hipMemcpyBatchAsync = 288,
  AQLTAP_ID_hipMemcpyDtoA = 289,
  AQLTAP_ID_hipMemcpyDtoD = 290,
  AQLTAP_ID_hipMemcpyDtoDAsync = 291,
  AQLTAP_ID_hipMemcpyDtoH = 292,
  AQLTAP_ID_hipMemcpyDtoHAsync = 293,
  AQLTAP_ID_hipMemcpyFromArray = 294,
  AQLTAP_ID_hipMemcpyFromArray_spt = 295,
  AQLTAP_ID_hipMemcpyFromSymbol = 296,
  AQLTAP_ID_hipMemcpyFromSymbolAsync = 297,
  AQLTAP_ID_hipMemcpyFromSymbolAsync_spt = 298,
  AQLTAP_ID_hipMemcpyFromSymbol_spt = 299,
  AQLTAP_ID_hipMemcpyHtoA = 300,
  AQLTAP_ID_hipMemcpyHtoAAsync = 301,
  AQLTAP_ID_hipMemcpyHtoD = 302,
  AQLTAP_ID_hipMemcpyHtoDAsync = 303,
  AQLTAP_ID_hipMemcpyParam2D = 304,
  AQLTAP_ID_hipMemcpyParam2DAsync = 305,
  AQLTAP_ID_hipMemcpyPeer = 306,
  AQLTAP_ID_hipMemcpyPeerAsync = 307,
  AQLTAP_ID_hipMemcpyToArray = 308,
  AQLTAP_ID_hipMemcpyToSymbol = 309,
  AQLTAP_ID_hipMemcpyToSymbolAsync = 310,
  AQLTAP_ID_hipMemcpyToSymbolAsync_spt = 311,
  AQLTAP_ID_hipMemcpyToSymbol_spt = 312,
  AQLTAP_ID_hipMemcpyWithStream = 313,
  AQLTAP_ID_hipMemcpy_spt = 314,
  AQLTAP_ID_hipMemset = 315,
  AQLTAP_ID_hipMemset2D = 316,
  AQLTAP_ID_hipMemset2DAsync = 317,
  AQLTAP_ID_hipMemset2DAsync_spt = 318,
  AQLTAP_ID_hipMemset2D_spt = 319,
  AQLTAP_ID_hipMemset3D = 320,
  AQLTAP_ID_hipMemset3DAsync = 321,
  AQLTAP_ID_hipMemset3DAsync_spt = 322,
  AQLTAP_ID_hipMemset3D_spt = 323,
  AQLTAP_ID_hipMemsetAsync = 324,
  AQLTAP_ID_hipMemsetAsync_spt = 325,
  AQLTAP_ID_hipMemsetD16 = 326,
  AQLTAP_ID_hipMemsetD16Async = 327,
  AQLTAP_ID_hipMemsetD2D16 = 328,
  AQLTAP_ID_hipMemsetD2D16Async = 329,
  AQLTAP_ID_hipMemsetD2D32 = 330,
  AQLTAP_ID_hipMemsetD2D32Async = 331,
  AQLTAP_ID_hipMemsetD2D8 = 332,
  AQLTAP_ID_hipMemsetD2D8Async = 333,
  AQLTAP_ID_hipMemsetD32 = 334,
  AQLTAP_ID_hipMemsetD32Async = 335,
  AQLTAP_ID_hipMemsetD8 = 336,
  AQLTAP_ID_hipMemsetD8Async = 337,
  AQLTAP_ID_hipMemset_spt = 338,
  AQLTAP_ID_hipMipmappedArrayCreate = 339,
  AQLTAP_ID_hipMipmappedArrayDestroy = 340,
  AQLTAP_ID_hipMipmappedArrayGetLevel = 341,
  AQLTAP_ID_hipModuleGetFunction = 342,
  AQLTAP_ID_hipModuleGetGlobal = 343,
  AQLTAP_ID_hipModuleGetTexRef = 344,
  AQLTAP_ID_hipModuleLaunchCooperativeKernel = 345,
  AQLTAP_ID_hipModuleLaunchCooperativeKernelMultiDevice = 346,
  AQLTAP_ID_hipModuleLaunchKernel = 347,
  AQLTAP_ID_hipModuleLoad = 348,
  AQLTAP_ID_hipModuleLoadData = 349,
  AQLTAP_ID_hipModuleLoadDataEx = 350,
  AQLTAP_ID_hipModuleOccupancyMaxActiveBlocksPerMultiprocessor = 351,
  AQLTAP_ID_hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = 352,
  AQLTAP_ID_hipModuleOccupancyMaxPotentialBlockSize = 353,
  AQLTAP_ID_hipModuleOccupancyMaxPotentialBlockSizeWithFlags = 354,
  AQLTAP_ID_hipModuleUnload = 355,
  AQLTAP_ID_hipOccupancyMaxActiveBlocksPerMultiprocessor = 356,
  AQLTAP_ID_hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = 357,
  AQLTAP_ID_hipOccupancyMaxPotentialBlockSize = 358,
  AQLTAP_ID_hipPeekAtLastError = 359,
  AQLTAP_ID_hipPointerGetAttribute = 360,
  AQLTAP_ID_hipPointerGetAttributes = 361,
  AQLTAP_ID_hipProfilerStart = 362,
  AQLTAP_ID_hipProfilerStop = 363,
  AQLTAP_ID_hipRegisterActivityCallback = 364,
  AQLTAP_ID_hipRegisterApiCallback = 365,
  AQLTAP_ID_hipRemoveActivityCallback = 366,
  AQLTAP_ID_hipRemoveApiCallback = 367,
  AQLTAP_ID_hipRuntimeGetVersion = 368,
  AQLTAP_ID_hipSetDevice = 369,
  AQLTAP_ID_hipSetDeviceFlags = 370,
  AQLTAP_ID_hipSetupArgument = 371,
  AQLTAP_ID_hipSignalExternalSemaphoresAsync = 372,
  AQLTAP_ID_hipStreamAddCallback = 373,
  AQLTAP_ID_hipStreamAddCallback_spt = 374,
  AQLTAP_ID_hipStreamAttachMemAsync = 375,
  AQLTAP_ID_hipStreamBeginCapture = 376,
  AQLTAP_ID_hipStreamBeginCapture_spt = 377,
  AQLTAP_ID_hipStreamCreate = 378,
  AQLTAP_ID_hipStreamCreateWithFlags = 379,
  AQLTAP_ID_hipStreamCreateWithPriority = 380,
  AQLTAP_ID_hipStreamDestroy = 381,
  AQLTAP_ID_hipStreamEndCapture = 382,
  AQLTAP_ID_hipStreamEndCapture_spt = 383,
  AQLTAP_ID_hipStreamGetCaptureInfo = 384,
  AQLTAP_ID_hipStreamGetCaptureInfo_spt = 385,
  AQLTAP_ID_hipStreamGetCaptureInfo_v2 = 386,
  AQLTAP_ID_hipStreamGetCaptureInfo_v2_spt = 387,
  AQLTAP_ID_hipStreamGetFlags = 388,
  AQLTAP_ID_hipStreamGetFlags_spt = 389,
  AQLTAP_ID_hipStreamGetPriority = 390,
  AQLTAP_ID_hipStreamGetPriority_spt = 391,
  AQLTAP_ID_hipStreamIsCapturing = 392,
  AQLTAP_ID_hipStreamIsCapturing_spt = 393,
  AQLTAP_ID_hipStreamQuery = 394,
  AQLTAP_ID_hipStreamQuery_spt = 395,
  AQLTAP_ID_hipStreamSynchronize = 396,
  AQLTAP_ID_hipStreamSynchronize_spt = 397,
  AQLTAP_ID_hipStreamUpdateCaptureDependencies = 398,
  AQLTAP_ID_hipStreamWaitEvent = 399,
  AQLTAP_ID_hipStreamWaitEvent_spt = 400,
  AQLTAP_ID_hipStreamWaitValue32 = 401,
  AQLTAP_ID_hipStreamWaitValue64 = 402,
  AQLTAP_ID_hipStreamWriteValue32 = 403,
  AQLTAP_ID_hipStreamWriteValue64 = 404,
  AQLTAP_ID_hipTexObjectCreate = 405,
  AQLTAP_ID_hipTexObjectDestroy = 406,
  AQLTAP_ID_hipTexObjectGetResourceDesc = 407,
  AQLTAP_ID_hipTexObjectGetResourceViewDesc = 408,
  AQLTAP_ID_hipTexObjectGetTextureDesc = 409,
  AQLTAP_ID_hipTexRefGetAddress = 410,
  AQLTAP_ID_hipTexRefGetAddressMode = 411,
  AQLTAP_ID_hipTexRefGetFilterMode = 412,
  AQLTAP_ID_hipTexRefGetFlags = 413,
  AQLTAP_ID_hipTexRefGetFormat = 414,
  AQLTAP_ID_hipTexRefGetMaxAnisotropy = 415,
  AQLTAP_ID_hipTexRefGetMipMappedArray = 416,
  AQLTAP_ID_hipTexRefGetMipmapFilterMode = 417,
  AQLTAP_ID_hipTexRefGetMipmapLevelBias = 418,
  AQLTAP_ID_hipTexRefGetMipmapLevelClamp = 419,
  AQLTAP_ID_hipTexRefSetAddress = 420,
  AQLTAP_ID_hipTexRefSetAddress2D = 421,
  AQLTAP_ID_hipTexRefSetAddressMode = 422,
  AQLTAP_ID_hipTexRefSetArray = 423,
  AQLTAP_ID_hipTexRefSetBorderColor = 424,
  AQLTAP_ID_hipTexRefSetFilterMode = 425,
  AQLTAP_ID_hipTexRefSetFlags = 426,
  AQLTAP_ID_hipTexRefSetFormat = 427,
  AQLTAP_ID_hipTexRefSetMaxAnisotropy = 428,
  AQLTAP_ID_hipTexRefSetMipmapFilterMode = 429,
  AQLTAP_ID_hipTexRefSetMipmapLevelBias = 430,
  AQLTAP_ID_hipTexRefSetMipmapLevelClamp = 431,
  AQLTAP_ID_hipTexRefSetMipmappedArray = 432,
  AQLTAP_ID_hipThreadExchangeStreamCaptureMode = 433,
  AQLTAP_ID_hipUnbindTexture = 434,
  AQLTAP_ID_hipWaitExternalSemaphoresAsync = 435,
  AQLTAP_ID_hsa_agent_extension_supported = 436,
  AQLTAP_ID_hsa_agent_get_exception_policies = 437,
  AQLTAP_ID_hsa_agent_get_info = 438,
  AQLTAP_ID_hsa_agent_iterate_caches = 439,
  AQLTAP_ID_hsa_agent_iterate_isas = 440,
  AQLTAP_ID_hsa_agent_iterate_regions = 441,
  AQLTAP_ID_hsa_agent_major_extension_supported = 442,
  AQLTAP_ID_hsa_amd_agent_iterate_memory_pools = 443,
  AQLTAP_ID_hsa_amd_agent_memory_pool_get_info = 444,
  AQLTAP_ID_hsa_amd_agent_set_async_scratch_limit = 445,
  AQLTAP_ID_hsa_amd_agents_allow_access = 446,
  AQLTAP_ID_hsa_amd_async_function = 447,
  AQLTAP_ID_hsa_amd_coherency_get_type = 448,
  AQLTAP_ID_hsa_amd_coherency_set_type = 449,
  AQLTAP_ID_hsa_amd_deregister_deallocation_callback = 450,
  AQLTAP_ID_hsa_amd_enable_logging = 451,
  AQLTAP_ID_hsa_amd_image_create = 452,
  AQLTAP_ID_hsa_amd_interop_map_buffer = 453,
  AQLTAP_ID_hsa_amd_interop_unmap_buffer = 454,
  AQLTAP_ID_hsa_amd_ipc_memory_attach = 455,
  AQLTAP_ID_hsa_amd_ipc_memory_create = 456,
  AQLTAP_ID_hsa_amd_ipc_memory_detach = 457,
  AQLTAP_ID_hsa_amd_ipc_signal_attach = 458,
  AQLTAP_ID_hsa_amd_ipc_signal_create = 459,
  AQLTAP_ID_hsa_amd_memory_async_copy = 460,
  AQLTAP_ID_hsa_amd_memory_async_copy_on_engine = 461,
  AQLTAP_ID_hsa_amd_memory_async_copy_rect = 462,
  AQLTAP_ID_hsa_amd_memory_copy_engine_status = 463,
  AQLTAP_ID_hsa_amd_memory_fill = 464,
  AQLTAP_ID_hsa_amd_memory_lock = 465,
  AQLTAP_ID_hsa_amd_memory_lock_to_pool = 466,
  AQLTAP_ID_hsa_amd_memory_migrate = 467,
  AQLTAP_ID_hsa_amd_memory_pool_allocate = 468,
  AQLTAP_ID_hsa_amd_memory_pool_can_migrate = 469,
  AQLTAP_ID_hsa_amd_memory_pool_free = 470,
  AQLTAP_ID_hsa_amd_memory_pool_get_info = 471,
  AQLTAP_ID_hsa_amd_memory_unlock = 472,
  AQLTAP_ID_hsa_amd_pointer_info = 473,
  AQLTAP_ID_hsa_amd_pointer_info_set_userdata = 474,
  AQLTAP_ID_hsa_amd_portable_close_dmabuf = 475,
  AQLTAP_ID_hsa_amd_portable_export_dmabuf = 476,
  AQLTAP_ID_hsa_amd_profiling_async_copy_enable = 477,
  AQLTAP_ID_hsa_amd_profiling_convert_tick_to_system_domain = 478,
  AQLTAP_ID_hsa_amd_profiling_get_async_copy_time = 479,
  AQLTAP_ID_hsa_amd_profiling_get_dispatch_time = 480,
  AQLTAP_ID_hsa_amd_profiling_set_profiler_enabled = 481,
  AQLTAP_ID_hsa_amd_queue_cu_get_mask = 482,
  AQLTAP_ID_hsa_amd_queue_cu_set_mask = 483,
  AQLTAP_ID_hsa_amd_queue_get_info = 484,
  AQLTAP_ID_hsa_amd_queue_intercept_create = 485,
  AQLTAP_ID_hsa_amd_queue_intercept_register = 486,
  AQLTAP_ID_hsa_amd_queue_set_priority = 487,
  AQLTAP_ID_hsa_amd_register_deallocation_callback = 488,
  AQLTAP_ID_hsa_amd_register_system_event_handler = 489,
  AQLTAP_ID_hsa_amd_runtime_queue_create_register = 490,
  AQLTAP_ID_hsa_amd_signal_async_handler = 491,
  AQLTAP_ID_hsa_amd_signal_create = 492,
  AQLTAP_ID_hsa_amd_signal_value_pointer = 493,
  AQLTAP_ID_hsa_amd_signal_wait_any = 494,
  AQLTAP_ID_hsa_amd_spm_acquire = 495,
  AQLTAP_ID_hsa_amd_spm_release = 496,
  AQLTAP_ID_hsa_amd_spm_set_dest_buffer = 497,
  AQLTAP_ID_hsa_amd_svm_attributes_get = 498,
  AQLTAP_ID_hsa_amd_svm_attributes_set = 499,
  AQLTAP_ID_hsa_amd_svm_prefetch_async = 500,
  AQLTAP_ID_hsa_amd_vmem_address_free = 501,
  AQLTAP_ID_hsa_amd_vmem_address_reserve = 502,
  AQLTAP_ID_hsa_amd_vmem_address_reserve_align = 503,
  AQLTAP_ID_hsa_amd_vmem_export_shareable_handle = 504,
  AQLTAP_ID_hsa_amd_vmem_get_access = 505,
  AQLTAP_ID_hsa_amd_vmem_get_alloc_properties_from_handle = 506,
  AQLTAP_ID_hsa_amd_vmem_handle_create = 507,
  AQLTAP_ID_hsa_amd_vmem_handle_release = 508,
  AQLTAP_ID_hsa_amd_vmem_import_shareable_handle = 509,
  AQLTAP_ID_hsa_amd_vmem_map = 510,
  AQLTAP_ID_hsa_amd_vmem_retain_alloc_handle = 511,
  AQLTAP_ID_hsa_amd_vmem_set_access = 512,
  AQLTAP_ID_hsa_amd_vmem_unmap = 513,
  AQLTAP_ID_hsa_cache_get_info = 514,
  AQLTAP_ID_hsa_code_object_deserialize = 515,
  AQLTAP_ID_hsa_code_object_destroy = 516,
  AQLTAP_ID_hsa_code_object_get_info = 517,
  AQLTAP_ID_hsa_code_object_get_symbol = 518,
  AQLTAP_ID_hsa_code_object_get_symbol_from_name = 519,
  AQLTAP_ID_hsa_code_object_iterate_symbols = 520,
  AQLTAP_ID_hsa_code_object_reader_create_from_file = 521,
  AQLTAP_ID_hsa_code_object_reader_create_from_memory = 522,
  AQLTAP_ID_hsa_code_object_reader_destroy = 523,
  AQLTAP_ID_hsa_code_object_serialize = 524,
  AQLTAP_ID_hsa_code_symbol_get_info = 525,
  AQLTAP_ID_hsa_executable_agent_global_variable_define = 526,
  AQLTAP_ID_hsa_executable_create = 527,
  AQLTAP_ID_hsa_executable_create_alt = 528,
  AQLTAP_ID_hsa_executable_destroy = 529,
  AQLTAP_ID_hsa_executable_freeze = 530,
  AQLTAP_ID_hsa_executable_get_info = 531,
  AQLTAP_ID_hsa_executable_get_symbol = 532,
  AQLTAP_ID_hsa_executable_get_symbol_by_name = 533,
  AQLTAP_ID_hsa_executable_global_variable_define = 534,
  AQLTAP_ID_hsa_executable_iterate_agent_symbols = 535,
  AQLTAP_ID_hsa_executable_iterate_program_symbols = 536,
  AQLTAP_ID_hsa_executable_iterate_symbols = 537,
  AQLTAP_ID_hsa_executable_load_agent_code_object = 538,
  AQLTAP_ID_hsa_executable_load_code_object = 539,
  AQLTAP_ID_hsa_executable_load_program_code_object = 540,
  AQLTAP_ID_hsa_executable_readonly_variable_define = 541,
  AQLTAP_ID_hsa_executable_symbol_get_info = 542,
  AQLTAP_ID_hsa_executable_validate = 543,
  AQLTAP_ID_hsa_executable_validate_alt = 544,
  AQLTAP_ID_hsa_extension_get_name = 545,
  AQLTAP_ID_hsa_init = 546,
  AQLTAP_ID_hsa_isa_compatible = 547,
  AQLTAP_ID_hsa_isa_from_name = 548,
  AQLTAP_ID_hsa_isa_get_exception_policies = 549,
  AQLTAP_ID_hsa_isa_get_info = 550,
  AQLTAP_ID_hsa_isa_get_info_alt = 551,
  AQLTAP_ID_hsa_isa_get_round_method = 552,
  AQLTAP_ID_hsa_isa_iterate_wavefronts = 553,
  AQLTAP_ID_hsa_iterate_agents = 554,
  AQLTAP_ID_hsa_memory_allocate = 555,
  AQLTAP_ID_hsa_memory_assign_agent = 556,
  AQLTAP_ID_hsa_memory_copy = 557,
  AQLTAP_ID_hsa_memory_deregister = 558,
  AQLTAP_ID_hsa_memory_free = 559,
  AQLTAP_ID_hsa_memory_register = 560,
  AQLTAP_ID_hsa_queue_add_write_index_relaxed = 561,
  AQLTAP_ID_hsa_queue_add_write_index_scacq_screl = 562,
  AQLTAP_ID_hsa_queue_add_write_index_scacquire = 563,
  AQLTAP_ID_hsa_queue_add_write_index_screlease = 564,
  AQLTAP_ID_hsa_queue_cas_write_index_relaxed = 565,
  AQLTAP_ID_hsa_queue_cas_write_index_scacq_screl = 566,
  AQLTAP_ID_hsa_queue_cas_write_index_scacquire = 567,
  AQLTAP_ID_hsa_queue_cas_write_index_screlease = 568,
  AQLTAP_ID_hsa_queue_create = 569,
  AQLTAP_ID_hsa_queue_destroy = 570,
  AQLTAP_ID_hsa_queue_inactivate = 571,
  AQLTAP_ID_hsa_queue_load_read_index_relaxed = 572,
  AQLTAP_ID_hsa_queue_load_read_index_scacquire = 573,
  AQLTAP_ID_hsa_queue_load_write_index_relaxed = 574,
  AQLTAP_ID_hsa_queue_load_write_index_scacquire = 575,
  AQLTAP_ID_hsa_queue_store_read_index_relaxed = 576,
  AQLTAP_ID_hsa_queue_store_read_index_screlease = 577,
  AQLTAP_ID_hsa_queue_store_write_index_relaxed = 578,
  AQLTAP_ID_hsa_queue_store_write_index_screlease = 579,
  AQLTAP_ID_hsa_region_get_info = 580,
  AQLTAP_ID_hsa_shut_down = 581,
  AQLTAP_ID_hsa_signal_add_relaxed = 582,
  AQLTAP_ID_hsa_signal_add_scacq_screl = 583,
  AQLTAP_ID_hsa_signal_add_scacquire = 584,
  AQLTAP_ID_hsa_signal_add_screlease = 585,
  AQLTAP_ID_hsa_signal_and_relaxed = 586,
  AQLTAP_ID_hsa_signal_and_scacq_screl = 587,
  AQLTAP_ID_hsa_signal_and_scacquire = 588,
  AQLTAP_ID_hsa_signal_and_screlease = 589,
  AQLTAP_ID_hsa_signal_cas_relaxed = 590,
  AQLTAP_ID_hsa_signal_cas_scacq_screl = 591,
  AQLTAP_ID_hsa_signal_cas_scacquire = 592,
  AQLTAP_ID_hsa_signal_cas_screlease = 593,
  AQLTAP_ID_hsa_signal_create = 594,
  AQLTAP_ID_hsa_signal_destroy = 595,
  AQLTAP_ID_hsa_signal_exchange_relaxed = 596,
  AQLTAP_ID_hsa_signal_exchange_scacq_screl = 597,
  AQLTAP_ID_hsa_signal_exchange_scacquire = 598,
  AQLTAP_ID_hsa_signal_exchange_screlease = 599,
  AQLTAP_ID_hsa_signal_group_create = 600,
  AQLTAP_ID_hsa_signal_group_destroy = 601,
  AQLTAP_ID_hsa_signal_group_wait_any_relaxed = 602,
  AQLTAP_ID_hsa_signal_group_wait_any_scacquire = 603,
  AQLTAP_ID_hsa_signal_load_relaxed = 604,
  AQLTAP_ID_hsa_signal_load_scacquire = 605,
  AQLTAP_ID_hsa_signal_or_relaxed = 606,
  AQLTAP_ID_hsa_signal_or_scacq_screl = 607,
  AQLTAP_ID_hsa_signal_or_scacquire = 608,
  AQLTAP_ID_hsa_signal_or_screlease = 609,
  AQLTAP_ID_hsa_signal_silent_store_relaxed = 610,
  AQLTAP_ID_hsa_signal_silent_store_screlease = 611,
  AQLTAP_ID_hsa_signal_store_relaxed = 612,
  AQLTAP_ID_hsa_signal_store_screlease = 613,
  AQLTAP_ID_hsa_signal_subtract_relaxed = 614,
  AQLTAP_ID_hsa_signal_subtract_scacq_screl = 615,
  AQLTAP_ID_hsa_signal_subtract_scacquire = 616,
  AQLTAP_ID_hsa_signal_subtract_screlease = 617,
  AQLTAP_ID_hsa_signal_wait_relaxed = 618,
  AQLTAP_ID_hsa_signal_wait_scacquire = 619,
  AQLTAP_ID_hsa_signal_xor_relaxed = 620,
  AQLTAP_ID_hsa_signal_xor_scacq_screl = 621,
  AQLTAP_ID_hsa_signal_xor_scacquire = 622,
  AQLTAP_ID_hsa_signal_xor_screlease = 623,
  AQLTAP_ID_hsa_soft_queue_create = 624,
  AQLTAP_ID_hsa_status_string = 625,
  AQLTAP_ID_hsa_system_extension_supported = 626,
  AQLTAP_ID_hsa_system_get_extension_table = 627,
  AQLTAP_ID_hsa_system_get_info = 628,
  AQLTAP_ID_hsa_system_get_major_extension_table = 629,
  AQLTAP_ID_hsa_system_major_extension_supported = 630,
  AQLTAP_ID_hsa_wavefront_get_info = 631,
  AQLTAP_ID_roctxGetThreadId = 632,
  AQLTAP_ID_roctxMarkA = 633,
  AQLTAP_ID_roctxNameHipDevice = 634,
  AQLTAP_ID_roctxNameHipStream = 635,
  AQLTAP_ID_roctxNameHsaAgent = 636,
  AQLTAP_ID_roctxNameOsThread = 637,
  AQLTAP_ID_roctxProfilerPause = 638,
  AQLTAP_ID_roctxProfilerResume = 639,
  AQLTAP_ID_roctxRangePop = 640,
  AQLTAP_ID_roctxRangePushA = 641,
  AQLTAP_ID_roctxRangeStartA = 642,
  AQLTAP_ID_roctxRangeStop = 643,
  AQLTAP_ID_hipGraphAddNode = 644,
  AQLTAP_ID_hipGraphInstantiateWithParams = 645,
  AQLTAP_ID_hipGraphNodeSetEnabled = 646,
  AQLTAP_ID_hipStreamBeginCaptureToGraph = 647,
  AQLTAP_ID_hipArray3DGetDescriptor = 648,
  AQLTAP_ID_hipArrayGetDescriptor = 649,
  AQLTAP_ID_hipArrayGetInfo = 650,
  AQLTAP_ID_hipDeviceGetGraphMemAttribute = 651,
  AQLTAP_ID_hipDeviceGetTexture1DLinearMaxWidth = 652,
  AQLTAP_ID_hipDeviceGraphMemTrim = 653,
  AQLTAP_ID_hipDeviceSetGraphMemAttribute = 654,
  AQLTAP_ID_hipDeviceSetLimit = 655,
  AQLTAP_ID_hipDrvGetErrorName = 656,
  AQLTAP_ID_hipDrvGetErrorString = 657,
  AQLTAP_ID_hipDrvGraphAddMemFreeNode = 658,
  AQLTAP_ID_hipDrvGraphAddMemcpyNode = 659,
  AQLTAP_ID_hipDrvGraphAddMemsetNode = 660,
  AQLTAP_ID_hipDrvGraphExecMemcpyNodeSetParams = 661,
  AQLTAP_ID_hipDrvGraphExecMemsetNodeSetParams = 662,
  AQLTAP_ID_hipDrvGraphMemcpyNodeGetParams = 663,
  AQLTAP_ID_hipDrvGraphMemcpyNodeSetParams = 664,
  AQLTAP_ID_hipExtGetLastError = 665,
  AQLTAP_ID_hipExtHostAlloc = 666,
  AQLTAP_ID_hipExternalMemoryGetMappedMipmappedArray = 667,
  AQLTAP_ID_hipGetDriverEntryPoint = 668,
  AQLTAP_ID_hipGetDriverEntryPoint_spt = 669,
  AQLTAP_ID_hipGetFuncBySymbol = 670,
  AQLTAP_ID_hipGetProcAddress = 671,
  AQLTAP_ID_hipGraphAddBatchMemOpNode = 672,
  AQLTAP_ID_hipGraphAddExternalSemaphoresSignalNode = 673,
  AQLTAP_ID_hipGraphAddExternalSemaphoresWaitNode = 674,
  AQLTAP_ID_hipGraphAddMemAllocNode = 675,
  AQLTAP_ID_hipGraphAddMemFreeNode = 676,
  AQLTAP_ID_hipGraphBatchMemOpNodeGetParams = 677,
  AQLTAP_ID_hipGraphBatchMemOpNodeSetParams = 678,
  AQLTAP_ID_hipGraphDebugDotPrint = 679,
  AQLTAP_ID_hipGraphExecBatchMemOpNodeSetParams = 680,
  AQLTAP_ID_hipGraphExecExternalSemaphoresSignalNodeSetParams = 681,
  AQLTAP_ID_hipGraphExecExternalSemaphoresWaitNodeSetParams = 682,
  AQLTAP_ID_hipGraphExecGetFlags = 683,
  AQLTAP_ID_hipGraphExecNodeSetParams = 684,
  AQLTAP_ID_hipGraphExternalSemaphoresSignalNodeGetParams = 685,
  AQLTAP_ID_hipGraphExternalSemaphoresSignalNodeSetParams = 686,
  AQLTAP_ID_hipGraphExternalSemaphoresWaitNodeGetParams = 687,
  AQLTAP_ID_hipGraphExternalSemaphoresWaitNodeSetParams = 688,
  AQLTAP_ID_hipGraphKernelNodeCopyAttributes = 689,
  AQLTAP_ID_hipGraphMemAllocNodeGetParams = 690,
  AQLTAP_ID_hipGraphMemFreeNodeGetParams = 691,
  AQLTAP_ID_hipGraphNodeGetEnabled = 692,
  AQLTAP_ID_hipGraphNodeSetParams = 693,
  AQLTAP_ID_hipGraphReleaseUserObject = 694,
  AQLTAP_ID_hipGraphRetainUserObject = 695,
  AQLTAP_ID_hipKernelGetLibrary = 696,
  AQLTAP_ID_hipKernelGetName = 697,
  AQLTAP_ID_hipLibraryEnumerateKernels = 698,
  AQLTAP_ID_hipLibraryGetKernel = 699,
  AQLTAP_ID_hipLibraryGetKernelCount = 700,
  AQLTAP_ID_hipLibraryLoadData = 701,
  AQLTAP_ID_hipLibraryLoadFromFile = 702,
  AQLTAP_ID_hipLibraryUnload = 703,
  AQLTAP_ID_hipLinkAddData = 704,
  AQLTAP_ID_hipLinkAddFile = 705,
  AQLTAP_ID_hipLinkComplete = 706,
  AQLTAP_ID_hipLinkCreate = 707,
  AQLTAP_ID_hipLinkDestroy = 708,
  AQLTAP_ID_hipMemAdvise_v2 = 709,
  AQLTAP_ID_hipMemGetHandleForAddressRange = 710,
  AQLTAP_ID_hipMemPrefetchAsync_v2 = 711,
  AQLTAP_ID_hipModuleGetFunctionCount = 712,
  AQLTAP_ID_hipModuleLoadFatBinary = 713,
  AQLTAP_ID_hipOccupancyAvailableDynamicSMemPerBlock = 714,
  AQLTAP_ID_hipPointerSetAttribute = 715,
  AQLTAP_ID_hipSetValidDevices = 716,
  AQLTAP_ID_hipStreamBatchMemOp = 717,
  AQLTAP_ID_hipStreamCopyAttributes = 718,
  AQLTAP_ID_hipStreamGetAttribute = 719,
  AQLTAP_ID_hipStreamGetDevice = 720,
  AQLTAP_ID_hipStreamGetId = 721,
  AQLTAP_ID_hipStreamSetAttribute = 722,
  AQLTAP_ID_hipTexRefGetArray = 723,
  AQLTAP_ID_hipTexRefGetBorderColor = 724,
  AQLTAP_ID_hipUserObjectCreate = 725,
  AQLTAP_ID_hipUserObjectRelease = 726,
  AQLTAP_ID_hipUserObjectRetain = 727,
};

struct aqltap_dim3 { uint32_t x; uint32_t y; uint32_t z; };
struct aqltap_hipChannelFormatDesc { int32_t x; int32_t y; int32_t z; int32_t w; uint32_t /* hipChannelFormatKind */ f; };
struct aqltap_hipExtent { size_t width; size_t height; size_t depth; };
struct aqltap_hipIpcEventHandle_st { uint64_t reserved0; uint64_t reserved1; uint64_t reserved2; uint64_t reserved3; uint64_t reserved4; uint64_t reserved5; uint64_t reserved6; uint64_t reserved7; };
struct aqltap_hipIpcMemHandle_st { uint64_t reserved0; uint64_t reserved1; uint64_t reserved2; uint64_t reserved3; uint64_t reserved4; uint64_t reserved5; uint64_t reserved6; uint64_t reserved7; };
struct aqltap_hipMemLocation { uint32_t /* hipMemLocationType */ type; int32_t id; };
struct aqltap_hipPitchedPtr { void* ptr; size_t pitch; size_t xsize; size_t ysize; };
struct aqltap_hsa_agent_s { uint64_t handle; };
struct aqltap_hsa_amd_memory_pool_s { uint64_t handle; };
struct aqltap_hsa_amd_vmem_alloc_handle_s { uint64_t handle; };
struct aqltap_hsa_cache_s { uint64_t handle; };
struct aqltap_hsa_callback_data_s { uint64_t handle; };
struct aqltap_hsa_code_object_reader_s { uint64_t handle; };
struct aqltap_hsa_code_object_s { uint64_t handle; };
struct aqltap_hsa_code_symbol_s { uint64_t handle; };
struct aqltap_hsa_executable_s { uint64_t handle; };
struct aqltap_hsa_executable_symbol_s { uint64_t handle; };
struct aqltap_hsa_ext_image_s { uint64_t handle; };
struct aqltap_hsa_isa_s { uint64_t handle; };
struct aqltap_hsa_loaded_code_object_s { uint64_t handle; };
struct aqltap_hsa_region_s { uint64_t handle; };
struct aqltap_hsa_signal_group_s { uint64_t handle; };
struct aqltap_hsa_signal_s { uint64_t handle; };
struct aqltap_hsa_wavefront_s { uint64_t handle; };

typedef struct { char const** pch; uint32_t* size; } aqltap___hipGetPCH_args;
typedef struct { struct aqltap_dim3* gridDim; struct aqltap_dim3* blockDim; size_t* sharedMem; void** stream; } aqltap___hipPopCallConfiguration_args;
typedef struct { struct aqltap_dim3 gridDim; struct aqltap_dim3 blockDim; size_t sharedMem; void* stream; } aqltap___hipPushCallConfiguration_args;
typedef struct { void const* data; } aqltap___hipRegisterFatBinary_args;
typedef struct { void** modules; void const* hostFunction; char const* deviceFunction; char const* deviceName; uint32_t threadLimit; void* tid; void* bid; void* blockDim; void* gridDim; void* wSize; } aqltap___hipRegisterFunction_args;
typedef struct { void* hipModule; void** pointer; void* init_value; char const* name; size_t size; uint32_t align; } aqltap___hipRegisterManagedVar_args;
typedef struct { void** modules; void* var; char const* hostVar; char const* deviceVar; int32_t type; int32_t ext; } aqltap___hipRegisterSurface_args;
typedef struct { void** modules; void* var; char const* hostVar; char const* deviceVar; int32_t type; int32_t norm; int32_t ext; } aqltap___hipRegisterTexture_args;
typedef struct { void** modules; void* var; char const* hostVar; char const* deviceVar; int32_t ext; size_t size; int32_t constant; int32_t global; } aqltap___hipRegisterVar_args;
typedef struct { void** modules; } aqltap___hipUnregisterFatBinary_args;
typedef struct { uint32_t id; } aqltap_hipApiName_args;
typedef struct { void** array; void const* pAllocateArray; } aqltap_hipArray3DCreate_args;
typedef struct { void** pHandle; void const* pAllocateArray; } aqltap_hipArrayCreate_args;
typedef struct { void* array; } aqltap_hipArrayDestroy_args;
typedef struct { size_t* offset; void const* tex; void const* devPtr; void const* desc; size_t size; } aqltap_hipBindTexture_args;
typedef struct { size_t* offset; void const* tex; void const* devPtr; void const* desc; size_t width; size_t height; size_t pitch; } aqltap_hipBindTexture2D_args;
typedef struct { void const* tex; void const* array; void const* desc; } aqltap_hipBindTextureToArray_args;
typedef struct { void const* tex; void const* mipmappedArray; void const* desc; } aqltap_hipBindTextureToMipmappedArray_args;
typedef struct { int32_t* device; void const* prop; } aqltap_hipChooseDevice_args;
typedef struct { int32_t* device; void const* prop; } aqltap_hipChooseDeviceR0600_args;
typedef struct { struct aqltap_dim3 gridDim; struct aqltap_dim3 blockDim; size_t sharedMem; void* stream; } aqltap_hipConfigureCall_args;
typedef struct { int32_t x; int32_t y; int32_t z; int32_t w; uint32_t /* hipChannelFormatKind */ f; } aqltap_hipCreateChannelDesc_args;
typedef struct { void** pSurfObject; void const* pResDesc; } aqltap_hipCreateSurfaceObject_args;
typedef struct { void** pTexObject; void const* pResDesc; void const* pTexDesc; void const* pResViewDesc; } aqltap_hipCreateTextureObject_args;
typedef struct { void** ctx; uint32_t flags; int32_t device; } aqltap_hipCtxCreate_args;
typedef struct { void* ctx; } aqltap_hipCtxDestroy_args;
typedef struct { void* peerCtx; } aqltap_hipCtxDisablePeerAccess_args;
typedef struct { void* peerCtx; uint32_t flags; } aqltap_hipCtxEnablePeerAccess_args;
typedef struct { void* ctx; int32_t* apiVersion; } aqltap_hipCtxGetApiVersion_args;
typedef struct { uint32_t /* hipFuncCache_t */* cacheConfig; } aqltap_hipCtxGetCacheConfig_args;
typedef struct { void** ctx; } aqltap_hipCtxGetCurrent_args;
typedef struct { int32_t* device; } aqltap_hipCtxGetDevice_args;
typedef struct { uint32_t* flags; } aqltap_hipCtxGetFlags_args;
typedef struct { uint32_t /* hipSharedMemConfig */* pConfig; } aqltap_hipCtxGetSharedMemConfig_args;
typedef struct { void** ctx; } aqltap_hipCtxPopCurrent_args;
typedef struct { void* ctx; } aqltap_hipCtxPushCurrent_args;
typedef struct { uint32_t /* hipFuncCache_t */ cacheConfig; } aqltap_hipCtxSetCacheConfig_args;
typedef struct { void* ctx; } aqltap_hipCtxSetCurrent_args;
typedef struct { uint32_t /* hipSharedMemConfig */ config; } aqltap_hipCtxSetSharedMemConfig_args;
typedef struct { void* extMem; } aqltap_hipDestroyExternalMemory_args;
typedef struct { void* extSem; } aqltap_hipDestroyExternalSemaphore_args;
typedef struct { void* surfaceObject; } aqltap_hipDestroySurfaceObject_args;
typedef struct { void* textureObject; } aqltap_hipDestroyTextureObject_args;
typedef struct { int32_t* canAccessPeer; int32_t deviceId; int32_t peerDeviceId; } aqltap_hipDeviceCanAccessPeer_args;
typedef struct { int32_t* major; int32_t* minor; int32_t device; } aqltap_hipDeviceComputeCapability_args;
typedef struct { int32_t peerDeviceId; } aqltap_hipDeviceDisablePeerAccess_args;
typedef struct { int32_t peerDeviceId; uint32_t flags; } aqltap_hipDeviceEnablePeerAccess_args;
typedef struct { int32_t* device; int32_t ordinal; } aqltap_hipDeviceGet_args;
typedef struct { int32_t* pi; uint32_t /* hipDeviceAttribute_t */ attr; int32_t deviceId; } aqltap_hipDeviceGetAttribute_args;
typedef struct { int32_t* device; char const* pciBusId; } aqltap_hipDeviceGetByPCIBusId_args;
typedef struct { uint32_t /* hipFuncCache_t */* cacheConfig; } aqltap_hipDeviceGetCacheConfig_args;
typedef struct { void** mem_pool; int32_t device; } aqltap_hipDeviceGetDefaultMemPool_args;
typedef struct { size_t* pValue; uint32_t /* hipLimit_t */ limit; } aqltap_hipDeviceGetLimit_args;
typedef struct { void** mem_pool; int32_t device; } aqltap_hipDeviceGetMemPool_args;
typedef struct { char* name; int32_t len; int32_t device; } aqltap_hipDeviceGetName_args;
typedef struct { int32_t* value; uint32_t /* hipDeviceP2PAttr */ attr; int32_t srcDevice; int32_t dstDevice; } aqltap_hipDeviceGetP2PAttribute_args;
typedef struct { char* pciBusId; int32_t len; int32_t device; } aqltap_hipDeviceGetPCIBusId_args;
typedef struct { uint32_t /* hipSharedMemConfig */* pConfig; } aqltap_hipDeviceGetSharedMemConfig_args;
typedef struct { int32_t* leastPriority; int32_t* greatestPriority; } aqltap_hipDeviceGetStreamPriorityRange_args;
typedef struct { void* uuid; int32_t device; } aqltap_hipDeviceGetUuid_args;
typedef struct { int32_t dev; uint32_t* flags; int32_t* active; } aqltap_hipDevicePrimaryCtxGetState_args;
typedef struct { int32_t dev; } aqltap_hipDevicePrimaryCtxRelease_args;
typedef struct { int32_t dev; } aqltap_hipDevicePrimaryCtxReset_args;
typedef struct { void** pctx; int32_t dev; } aqltap_hipDevicePrimaryCtxRetain_args;
typedef struct { int32_t dev; uint32_t flags; } aqltap_hipDevicePrimaryCtxSetFlags_args;
typedef struct { uint32_t /* hipFuncCache_t */ cacheConfig; } aqltap_hipDeviceSetCacheConfig_args;
typedef struct { int32_t device; void* mem_pool; } aqltap_hipDeviceSetMemPool_args;
typedef struct { uint32_t /* hipSharedMemConfig */ config; } aqltap_hipDeviceSetSharedMemConfig_args;
typedef struct { size_t* bytes; int32_t device; } aqltap_hipDeviceTotalMem_args;
typedef struct { int32_t* driverVersion; } aqltap_hipDriverGetVersion_args;
typedef struct { void const* config; void* f; void** params; void** extra; } aqltap_hipDrvLaunchKernelEx_args;
typedef struct { void const* pCopy; } aqltap_hipDrvMemcpy2DUnaligned_args;
typedef struct { void const* pCopy; } aqltap_hipDrvMemcpy3D_args;
typedef struct { void const* pCopy; void* stream; } aqltap_hipDrvMemcpy3DAsync_args;
typedef struct { uint32_t numAttributes; uint32_t /* hipPointer_attribute */* attributes; void** data; void* ptr; } aqltap_hipDrvPointerGetAttributes_args;
typedef struct { void** event; } aqltap_hipEventCreate_args;
typedef struct { void** event; uint32_t flags; } aqltap_hipEventCreateWithFlags_args;
typedef struct { void* event; } aqltap_hipEventDestroy_args;
typedef struct { float* ms; void* start; void* stop; } aqltap_hipEventElapsedTime_args;
typedef struct { void* event; } aqltap_hipEventQuery_args;
typedef struct { void* event; void* stream; } aqltap_hipEventRecord_args;
typedef struct { void* event; void* stream; uint32_t flags; } aqltap_hipEventRecordWithFlags_args;
typedef struct { void* event; void* stream; } aqltap_hipEventRecord_spt_args;
typedef struct { void* event; } aqltap_hipEventSynchronize_args;
typedef struct { int32_t device1; int32_t device2; uint32_t* linktype; uint32_t* hopcount; } aqltap_hipExtGetLinkTypeAndHopCount_args;
typedef struct { void const* function_address; struct aqltap_dim3 numBlocks; struct aqltap_dim3 dimBlocks; void** args; size_t sharedMemBytes; void* stream; void* startEvent; void* stopEvent; int32_t flags; } aqltap_hipExtLaunchKernel_args;
typedef struct { void* launchParamsList; int32_t numDevices; uint32_t flags; } aqltap_hipExtLaunchMultiKernelMultiDevice_args;
typedef struct { void** ptr; size_t sizeBytes; uint32_t flags; } aqltap_hipExtMallocWithFlags_args;
typedef struct { void* f; uint32_t globalWorkSizeX; uint32_t globalWorkSizeY; uint32_t globalWorkSizeZ; uint32_t localWorkSizeX; uint32_t localWorkSizeY; uint32_t localWorkSizeZ; size_t sharedMemBytes; void* hStream; void** kernelParams; void** extra; void* startEvent; void* stopEvent; uint32_t flags; } aqltap_hipExtModuleLaunchKernel_args;
typedef struct { void** stream; uint32_t cuMaskSize; uint32_t const* cuMask; } aqltap_hipExtStreamCreateWithCUMask_args;
typedef struct { void* stream; uint32_t cuMaskSize; uint32_t* cuMask; } aqltap_hipExtStreamGetCUMask_args;
typedef struct { void** devPtr; void* extMem; void const* bufferDesc; } aqltap_hipExternalMemoryGetMappedBuffer_args;
typedef struct { void* ptr; } aqltap_hipFree_args;
typedef struct { void* array; } aqltap_hipFreeArray_args;
typedef struct { void* dev_ptr; void* stream; } aqltap_hipFreeAsync_args;
typedef struct { void* ptr; } aqltap_hipFreeHost_args;
typedef struct { void* mipmappedArray; } aqltap_hipFreeMipmappedArray_args;
typedef struct { int32_t* value; uint32_t /* hipFunction_attribute */ attrib; void* hfunc; } aqltap_hipFuncGetAttribute_args;
typedef struct { void* attr; void const* func; } aqltap_hipFuncGetAttributes_args;
typedef struct { void const* func; uint32_t /* hipFuncAttribute */ attr; int32_t value; } aqltap_hipFuncSetAttribute_args;
typedef struct { void const* func; uint32_t /* hipFuncCache_t */ config; } aqltap_hipFuncSetCacheConfig_args;
typedef struct { void const* func; uint32_t /* hipSharedMemConfig */ config; } aqltap_hipFuncSetSharedMemConfig_args;
typedef struct { uint32_t* pHipDeviceCount; int32_t* pHipDevices; uint32_t hipDeviceCount; uint32_t /* hipGLDeviceList */ deviceList; } aqltap_hipGLGetDevices_args;
typedef struct { void* desc; void const* array; } aqltap_hipGetChannelDesc_args;
typedef struct { int32_t* deviceId; } aqltap_hipGetDevice_args;
typedef struct { int32_t* count; } aqltap_hipGetDeviceCount_args;
typedef struct { uint32_t* flags; } aqltap_hipGetDeviceFlags_args;
typedef struct { void* prop; int32_t deviceId; } aqltap_hipGetDeviceProperties_args;
typedef struct { void* prop; int32_t deviceId; } aqltap_hipGetDevicePropertiesR0600_args;
typedef struct { uint32_t /* hipError_t */ hip_error; } aqltap_hipGetErrorName_args;
typedef struct { uint32_t /* hipError_t */ hipError; } aqltap_hipGetErrorString_args;
typedef struct { void** levelArray; void const* mipmappedArray; uint32_t level; } aqltap_hipGetMipmappedArrayLevel_args;
typedef struct { void* stream; } aqltap_hipGetStreamDeviceId_args;
typedef struct { void** devPtr; void const* symbol; } aqltap_hipGetSymbolAddress_args;
typedef struct { size_t* size; void const* symbol; } aqltap_hipGetSymbolSize_args;
typedef struct { size_t* offset; void const* texref; } aqltap_hipGetTextureAlignmentOffset_args;
typedef struct { void* pResDesc; void* textureObject; } aqltap_hipGetTextureObjectResourceDesc_args;
typedef struct { void* pResViewDesc; void* textureObject; } aqltap_hipGetTextureObjectResourceViewDesc_args;
typedef struct { void* pTexDesc; void* textureObject; } aqltap_hipGetTextureObjectTextureDesc_args;
typedef struct { void const** texref; void const* symbol; } aqltap_hipGetTextureReference_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* childGraph; } aqltap_hipGraphAddChildGraphNode_args;
typedef struct { void* graph; void* const* from; void* const* to; size_t numDependencies; } aqltap_hipGraphAddDependencies_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; } aqltap_hipGraphAddEmptyNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* event; } aqltap_hipGraphAddEventRecordNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* event; } aqltap_hipGraphAddEventWaitNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* pNodeParams; } aqltap_hipGraphAddHostNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* pNodeParams; } aqltap_hipGraphAddKernelNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* pCopyParams; } aqltap_hipGraphAddMemcpyNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* dst; void const* src; size_t count; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphAddMemcpyNode1D_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* dst; void const* symbol; size_t count; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphAddMemcpyNodeFromSymbol_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* symbol; void const* src; size_t count; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphAddMemcpyNodeToSymbol_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* pMemsetParams; } aqltap_hipGraphAddMemsetNode_args;
typedef struct { void* node; void** pGraph; } aqltap_hipGraphChildGraphNodeGetGraph_args;
typedef struct { void** pGraphClone; void* originalGraph; } aqltap_hipGraphClone_args;
typedef struct { void** pGraph; uint32_t flags; } aqltap_hipGraphCreate_args;
typedef struct { void* graph; } aqltap_hipGraphDestroy_args;
typedef struct { void* node; } aqltap_hipGraphDestroyNode_args;
typedef struct { void* node; void** event_out; } aqltap_hipGraphEventRecordNodeGetEvent_args;
typedef struct { void* node; void* event; } aqltap_hipGraphEventRecordNodeSetEvent_args;
typedef struct { void* node; void** event_out; } aqltap_hipGraphEventWaitNodeGetEvent_args;
typedef struct { void* node; void* event; } aqltap_hipGraphEventWaitNodeSetEvent_args;
typedef struct { void* hGraphExec; void* node; void* childGraph; } aqltap_hipGraphExecChildGraphNodeSetParams_args;
typedef struct { void* graphExec; } aqltap_hipGraphExecDestroy_args;
typedef struct { void* hGraphExec; void* hNode; void* event; } aqltap_hipGraphExecEventRecordNodeSetEvent_args;
typedef struct { void* hGraphExec; void* hNode; void* event; } aqltap_hipGraphExecEventWaitNodeSetEvent_args;
typedef struct { void* hGraphExec; void* node; void const* pNodeParams; } aqltap_hipGraphExecHostNodeSetParams_args;
typedef struct { void* hGraphExec; void* node; void const* pNodeParams; } aqltap_hipGraphExecKernelNodeSetParams_args;
typedef struct { void* hGraphExec; void* node; void* pNodeParams; } aqltap_hipGraphExecMemcpyNodeSetParams_args;
typedef struct { void* hGraphExec; void* node; void* dst; void const* src; size_t count; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphExecMemcpyNodeSetParams1D_args;
typedef struct { void* hGraphExec; void* node; void* dst; void const* symbol; size_t count; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphExecMemcpyNodeSetParamsFromSymbol_args;
typedef struct { void* hGraphExec; void* node; void const* symbol; void const* src; size_t count; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphExecMemcpyNodeSetParamsToSymbol_args;
typedef struct { void* hGraphExec; void* node; void const* pNodeParams; } aqltap_hipGraphExecMemsetNodeSetParams_args;
typedef struct { void* hGraphExec; void* hGraph; void** hErrorNode_out; uint32_t /* hipGraphExecUpdateResult */* updateResult_out; } aqltap_hipGraphExecUpdate_args;
typedef struct { void* graph; void** from; void** to; size_t* numEdges; } aqltap_hipGraphGetEdges_args;
typedef struct { void* graph; void** nodes; size_t* numNodes; } aqltap_hipGraphGetNodes_args;
typedef struct { void* graph; void** pRootNodes; size_t* pNumRootNodes; } aqltap_hipGraphGetRootNodes_args;
typedef struct { void* node; void* pNodeParams; } aqltap_hipGraphHostNodeGetParams_args;
typedef struct { void* node; void const* pNodeParams; } aqltap_hipGraphHostNodeSetParams_args;
typedef struct { void** pGraphExec; void* graph; void** pErrorNode; char* pLogBuffer; size_t bufferSize; } aqltap_hipGraphInstantiate_args;
typedef struct { void** pGraphExec; void* graph; uint64_t flags; } aqltap_hipGraphInstantiateWithFlags_args;
typedef struct { void* hNode; uint32_t /* hipKernelNodeAttrID */ attr; void* value; } aqltap_hipGraphKernelNodeGetAttribute_args;
typedef struct { void* node; void* pNodeParams; } aqltap_hipGraphKernelNodeGetParams_args;
typedef struct { void* hNode; uint32_t /* hipKernelNodeAttrID */ attr; void const* value; } aqltap_hipGraphKernelNodeSetAttribute_args;
typedef struct { void* node; void const* pNodeParams; } aqltap_hipGraphKernelNodeSetParams_args;
typedef struct { void* graphExec; void* stream; } aqltap_hipGraphLaunch_args;
typedef struct { void* graphExec; void* stream; } aqltap_hipGraphLaunch_spt_args;
typedef struct { void* node; void* pNodeParams; } aqltap_hipGraphMemcpyNodeGetParams_args;
typedef struct { void* node; void const* pNodeParams; } aqltap_hipGraphMemcpyNodeSetParams_args;
typedef struct { void* node; void* dst; void const* src; size_t count; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphMemcpyNodeSetParams1D_args;
typedef struct { void* node; void* dst; void const* symbol; size_t count; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphMemcpyNodeSetParamsFromSymbol_args;
typedef struct { void* node; void const* symbol; void const* src; size_t count; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipGraphMemcpyNodeSetParamsToSymbol_args;
typedef struct { void* node; void* pNodeParams; } aqltap_hipGraphMemsetNodeGetParams_args;
typedef struct { void* node; void const* pNodeParams; } aqltap_hipGraphMemsetNodeSetParams_args;
typedef struct { void** pNode; void* originalNode; void* clonedGraph; } aqltap_hipGraphNodeFindInClone_args;
typedef struct { void* node; void** pDependencies; size_t* pNumDependencies; } aqltap_hipGraphNodeGetDependencies_args;
typedef struct { void* node; void** pDependentNodes; size_t* pNumDependentNodes; } aqltap_hipGraphNodeGetDependentNodes_args;
typedef struct { void* node; uint32_t /* hipGraphNodeType */* pType; } aqltap_hipGraphNodeGetType_args;
typedef struct { void* graph; void* const* from; void* const* to; size_t numDependencies; } aqltap_hipGraphRemoveDependencies_args;
typedef struct { void* graphExec; void* stream; } aqltap_hipGraphUpload_args;
typedef struct { void** resource; uint32_t buffer; uint32_t flags; } aqltap_hipGraphicsGLRegisterBuffer_args;
typedef struct { void** resource; uint32_t image; uint32_t target; uint32_t flags; } aqltap_hipGraphicsGLRegisterImage_args;
typedef struct { int32_t count; void** resources; void* stream; } aqltap_hipGraphicsMapResources_args;
typedef struct { void** devPtr; size_t* size; void* resource; } aqltap_hipGraphicsResourceGetMappedPointer_args;
typedef struct { void** array; void* resource; uint32_t arrayIndex; uint32_t mipLevel; } aqltap_hipGraphicsSubResourceGetMappedArray_args;
typedef struct { int32_t count; void** resources; void* stream; } aqltap_hipGraphicsUnmapResources_args;
typedef struct { void* resource; } aqltap_hipGraphicsUnregisterResource_args;
typedef struct { void* f; uint32_t globalWorkSizeX; uint32_t globalWorkSizeY; uint32_t globalWorkSizeZ; uint32_t localWorkSizeX; uint32_t localWorkSizeY; uint32_t localWorkSizeZ; size_t sharedMemBytes; void* hStream; void** kernelParams; void** extra; void* startEvent; void* stopEvent; } aqltap_hipHccModuleLaunchKernel_args;
typedef struct { void** ptr; size_t size; uint32_t flags; } aqltap_hipHostAlloc_args;
typedef struct { void* ptr; } aqltap_hipHostFree_args;
typedef struct { void** devPtr; void* hstPtr; uint32_t flags; } aqltap_hipHostGetDevicePointer_args;
typedef struct { uint32_t* flagsPtr; void* hostPtr; } aqltap_hipHostGetFlags_args;
typedef struct { void** ptr; size_t size; uint32_t flags; } aqltap_hipHostMalloc_args;
typedef struct { void* hostPtr; size_t sizeBytes; uint32_t flags; } aqltap_hipHostRegister_args;
typedef struct { void* hostPtr; } aqltap_hipHostUnregister_args;
typedef struct { void** extMem_out; void const* memHandleDesc; } aqltap_hipImportExternalMemory_args;
typedef struct { void** extSem_out; void const* semHandleDesc; } aqltap_hipImportExternalSemaphore_args;
typedef struct { uint32_t flags; } aqltap_hipInit_args;
typedef struct { void* devPtr; } aqltap_hipIpcCloseMemHandle_args;
typedef struct { void* handle; void* event; } aqltap_hipIpcGetEventHandle_args;
typedef struct { void* handle; void* devPtr; } aqltap_hipIpcGetMemHandle_args;
typedef struct { void** event; struct aqltap_hipIpcEventHandle_st handle; } aqltap_hipIpcOpenEventHandle_args;
typedef struct { void** devPtr; struct aqltap_hipIpcMemHandle_st handle; uint32_t flags; } aqltap_hipIpcOpenMemHandle_args;
typedef struct { void* f; } aqltap_hipKernelNameRef_args;
typedef struct { void const* hostFunction; void* stream; } aqltap_hipKernelNameRefByPtr_args;
typedef struct { void const* func; } aqltap_hipLaunchByPtr_args;
typedef struct { void const* f; struct aqltap_dim3 gridDim; struct aqltap_dim3 blockDimX; void** kernelParams; uint32_t sharedMemBytes; void* stream; } aqltap_hipLaunchCooperativeKernel_args;
typedef struct { void* launchParamsList; int32_t numDevices; uint32_t flags; } aqltap_hipLaunchCooperativeKernelMultiDevice_args;
typedef struct { void const* f; struct aqltap_dim3 gridDim; struct aqltap_dim3 blockDim; void** kernelParams; uint32_t sharedMemBytes; void* hStream; } aqltap_hipLaunchCooperativeKernel_spt_args;
typedef struct { void* stream; void* fn; void* userData; } aqltap_hipLaunchHostFunc_args;
typedef struct { void* stream; void* fn; void* userData; } aqltap_hipLaunchHostFunc_spt_args;
typedef struct { void const* function_address; struct aqltap_dim3 numBlocks; struct aqltap_dim3 dimBlocks; void** args; size_t sharedMemBytes; void* stream; } aqltap_hipLaunchKernel_args;
typedef struct { void const* config; void const* fPtr; void** args; } aqltap_hipLaunchKernelExC_args;
typedef struct { void const* function_address; struct aqltap_dim3 numBlocks; struct aqltap_dim3 dimBlocks; void** args; size_t sharedMemBytes; void* stream; } aqltap_hipLaunchKernel_spt_args;
typedef struct { void** ptr; size_t size; } aqltap_hipMalloc_args;
typedef struct { void* pitchedDevPtr; struct aqltap_hipExtent extent; } aqltap_hipMalloc3D_args;
typedef struct { void** array; void const* desc; struct aqltap_hipExtent extent; uint32_t flags; } aqltap_hipMalloc3DArray_args;
typedef struct { void** array; void const* desc; size_t width; size_t height; uint32_t flags; } aqltap_hipMallocArray_args;
typedef struct { void** dev_ptr; size_t size; void* stream; } aqltap_hipMallocAsync_args;
typedef struct { void** dev_ptr; size_t size; void* mem_pool; void* stream; } aqltap_hipMallocFromPoolAsync_args;
typedef struct { void** ptr; size_t size; } aqltap_hipMallocHost_args;
typedef struct { void** dev_ptr; size_t size; uint32_t flags; } aqltap_hipMallocManaged_args;
typedef struct { void** mipmappedArray; void const* desc; struct aqltap_hipExtent extent; uint32_t numLevels; uint32_t flags; } aqltap_hipMallocMipmappedArray_args;
typedef struct { void** ptr; size_t* pitch; size_t width; size_t height; } aqltap_hipMallocPitch_args;
typedef struct { void* devPtr; size_t size; } aqltap_hipMemAddressFree_args;
typedef struct { void** ptr; size_t size; size_t alignment; void* addr; uint64_t flags; } aqltap_hipMemAddressReserve_args;
typedef struct { void const* dev_ptr; size_t count; uint32_t /* hipMemoryAdvise */ advice; int32_t device; } aqltap_hipMemAdvise_args;
typedef struct { void** ptr; size_t size; } aqltap_hipMemAllocHost_args;
typedef struct { void** dptr; size_t* pitch; size_t widthInBytes; size_t height; uint32_t elementSizeBytes; } aqltap_hipMemAllocPitch_args;
typedef struct { void** handle; size_t size; void const* prop; uint64_t flags; } aqltap_hipMemCreate_args;
typedef struct { void* shareableHandle; void* handle; uint32_t /* hipMemAllocationHandleType */ handleType; uint64_t flags; } aqltap_hipMemExportToShareableHandle_args;
typedef struct { uint64_t* flags; void const* location; void* ptr; } aqltap_hipMemGetAccess_args;
typedef struct { void** pbase; size_t* psize; void* dptr; } aqltap_hipMemGetAddressRange_args;
typedef struct { size_t* granularity; void const* prop; uint32_t /* hipMemAllocationGranularity_flags */ option; } aqltap_hipMemGetAllocationGranularity_args;
typedef struct { void* prop; void* handle; } aqltap_hipMemGetAllocationPropertiesFromHandle_args;
typedef struct { size_t* free; size_t* total; } aqltap_hipMemGetInfo_args;
typedef struct { void** handle; void* osHandle; uint32_t /* hipMemAllocationHandleType */ shHandleType; } aqltap_hipMemImportFromShareableHandle_args;
typedef struct { void* ptr; size_t size; size_t offset; void* handle; uint64_t flags; } aqltap_hipMemMap_args;
typedef struct { void* mapInfoList; uint32_t count; void* stream; } aqltap_hipMemMapArrayAsync_args;
typedef struct { void** mem_pool; void const* pool_props; } aqltap_hipMemPoolCreate_args;
typedef struct { void* mem_pool; } aqltap_hipMemPoolDestroy_args;
typedef struct { void* export_data; void* dev_ptr; } aqltap_hipMemPoolExportPointer_args;
typedef struct { void* shared_handle; void* mem_pool; uint32_t /* hipMemAllocationHandleType */ handle_type; uint32_t flags; } aqltap_hipMemPoolExportToShareableHandle_args;
typedef struct { uint32_t /* hipMemAccessFlags */* flags; void* mem_pool; void* location; } aqltap_hipMemPoolGetAccess_args;
typedef struct { void* mem_pool; uint32_t /* hipMemPoolAttr */ attr; void* value; } aqltap_hipMemPoolGetAttribute_args;
typedef struct { void** mem_pool; void* shared_handle; uint32_t /* hipMemAllocationHandleType */ handle_type; uint32_t flags; } aqltap_hipMemPoolImportFromShareableHandle_args;
typedef struct { void** dev_ptr; void* mem_pool; void* export_data; } aqltap_hipMemPoolImportPointer_args;
typedef struct { void* mem_pool; void const* desc_list; size_t count; } aqltap_hipMemPoolSetAccess_args;
typedef struct { void* mem_pool; uint32_t /* hipMemPoolAttr */ attr; void* value; } aqltap_hipMemPoolSetAttribute_args;
typedef struct { void* mem_pool; size_t min_bytes_to_hold; } aqltap_hipMemPoolTrimTo_args;
typedef struct { void const* dev_ptr; size_t count; int32_t device; void* stream; } aqltap_hipMemPrefetchAsync_args;
typedef struct { void* ptr; size_t* size; } aqltap_hipMemPtrGetInfo_args;
typedef struct { void* data; size_t data_size; uint32_t /* hipMemRangeAttribute */ attribute; void const* dev_ptr; size_t count; } aqltap_hipMemRangeGetAttribute_args;
typedef struct { void** data; size_t* data_sizes; uint32_t /* hipMemRangeAttribute */* attributes; size_t num_attributes; void const* dev_ptr; size_t count; } aqltap_hipMemRangeGetAttributes_args;
typedef struct { void* handle; } aqltap_hipMemRelease_args;
typedef struct { void** handle; void* addr; } aqltap_hipMemRetainAllocationHandle_args;
typedef struct { void* ptr; size_t size; void const* desc; size_t count; } aqltap_hipMemSetAccess_args;
typedef struct { void* ptr; size_t size; } aqltap_hipMemUnmap_args;
typedef struct { void* dst; void const* src; size_t sizeBytes; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2D_args;
typedef struct { void* dst; size_t wOffsetDst; size_t hOffsetDst; void const* src; size_t wOffsetSrc; size_t hOffsetSrc; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2DArrayToArray_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpy2DAsync_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpy2DAsync_spt_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t wOffset; size_t hOffset; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2DFromArray_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t wOffset; size_t hOffset; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpy2DFromArrayAsync_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t wOffset; size_t hOffset; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpy2DFromArrayAsync_spt_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t wOffset; size_t hOffset; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2DFromArray_spt_args;
typedef struct { void* dst; size_t wOffset; size_t hOffset; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2DToArray_args;
typedef struct { void* dst; size_t wOffset; size_t hOffset; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpy2DToArrayAsync_args;
typedef struct { void* dst; size_t wOffset; size_t hOffset; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpy2DToArrayAsync_spt_args;
typedef struct { void* dst; size_t wOffset; size_t hOffset; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2DToArray_spt_args;
typedef struct { void* dst; size_t dpitch; void const* src; size_t spitch; size_t width; size_t height; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy2D_spt_args;
typedef struct { void const* p; } aqltap_hipMemcpy3D_args;
typedef struct { void const* p; void* stream; } aqltap_hipMemcpy3DAsync_args;
typedef struct { void const* p; void* stream; } aqltap_hipMemcpy3DAsync_spt_args;
typedef struct { size_t numOps; void* opList; size_t* failIdx; uint64_t flags; void* stream; } aqltap_hipMemcpy3DBatchAsync_args;
typedef struct { void* p; } aqltap_hipMemcpy3DPeer_args;
typedef struct { void* p; void* stream; } aqltap_hipMemcpy3DPeerAsync_args;
typedef struct { void const* p; } aqltap_hipMemcpy3D_spt_args;
typedef struct { void* dst; void const* src; size_t sizeBytes; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyAsync_args;
typedef struct { void* dst; void const* src; size_t sizeBytes; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyAsync_spt_args;
typedef struct { void* dstArray; size_t dstOffset; void* srcArray; size_t srcOffset; size_t ByteCount; } aqltap_hipMemcpyAtoA_args;
typedef struct { void* dstDevice; void* srcArray; size_t srcOffset; size_t ByteCount; } aqltap_hipMemcpyAtoD_args;
typedef struct { void* dst; void* srcArray; size_t srcOffset; size_t count; } aqltap_hipMemcpyAtoH_args;
typedef struct { void* dstHost; void* srcArray; size_t srcOffset; size_t ByteCount; void* stream; } aqltap_hipMemcpyAtoHAsync_args;
typedef struct { void* dsts; void* srcs; void* sizes; size_t count; void* attrs; void* attrsIdxs; size_t numAttrs; size_t* failIdx; void* stream; } aqltap_hipMemcpyBatchAsync_args;
typedef struct { void* dstArray; size_t dstOffset; void* srcDevice; size_t ByteCount; } aqltap_hipMemcpyDtoA_args;
typedef struct { void* dst; void* src; size_t sizeBytes; } aqltap_hipMemcpyDtoD_args;
typedef struct { void* dst; void* src; size_t sizeBytes; void* stream; } aqltap_hipMemcpyDtoDAsync_args;
typedef struct { void* dst; void* src; size_t sizeBytes; } aqltap_hipMemcpyDtoH_args;
typedef struct { void* dst; void* src; size_t sizeBytes; void* stream; } aqltap_hipMemcpyDtoHAsync_args;
typedef struct { void* dst; void const* srcArray; size_t wOffset; size_t hOffset; size_t count; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyFromArray_args;
typedef struct { void* dst; void const* srcArray; size_t wOffset; size_t hOffset; size_t count; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyFromArray_spt_args;
typedef struct { void* dst; void const* symbol; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyFromSymbol_args;
typedef struct { void* dst; void const* symbol; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyFromSymbolAsync_args;
typedef struct { void* dst; void const* symbol; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyFromSymbolAsync_spt_args;
typedef struct { void* dst; void const* symbol; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyFromSymbol_spt_args;
typedef struct { void* dstArray; size_t dstOffset; void const* srcHost; size_t count; } aqltap_hipMemcpyHtoA_args;
typedef struct { void* dstArray; size_t dstOffset; void const* srcHost; size_t ByteCount; void* stream; } aqltap_hipMemcpyHtoAAsync_args;
typedef struct { void* dst; void* src; size_t sizeBytes; } aqltap_hipMemcpyHtoD_args;
typedef struct { void* dst; void* src; size_t sizeBytes; void* stream; } aqltap_hipMemcpyHtoDAsync_args;
typedef struct { void const* pCopy; } aqltap_hipMemcpyParam2D_args;
typedef struct { void const* pCopy; void* stream; } aqltap_hipMemcpyParam2DAsync_args;
typedef struct { void* dst; int32_t dstDeviceId; void const* src; int32_t srcDeviceId; size_t sizeBytes; } aqltap_hipMemcpyPeer_args;
typedef struct { void* dst; int32_t dstDeviceId; void const* src; int32_t srcDevice; size_t sizeBytes; void* stream; } aqltap_hipMemcpyPeerAsync_args;
typedef struct { void* dst; size_t wOffset; size_t hOffset; void const* src; size_t count; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyToArray_args;
typedef struct { void const* symbol; void const* src; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyToSymbol_args;
typedef struct { void const* symbol; void const* src; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyToSymbolAsync_args;
typedef struct { void const* symbol; void const* src; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyToSymbolAsync_spt_args;
typedef struct { void const* symbol; void const* src; size_t sizeBytes; size_t offset; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpyToSymbol_spt_args;
typedef struct { void* dst; void const* src; size_t sizeBytes; uint32_t /* hipMemcpyKind */ kind; void* stream; } aqltap_hipMemcpyWithStream_args;
typedef struct { void* dst; void const* src; size_t sizeBytes; uint32_t /* hipMemcpyKind */ kind; } aqltap_hipMemcpy_spt_args;
typedef struct { void* dst; int32_t value; size_t sizeBytes; } aqltap_hipMemset_args;
typedef struct { void* dst; size_t pitch; int32_t value; size_t width; size_t height; } aqltap_hipMemset2D_args;
typedef struct { void* dst; size_t pitch; int32_t value; size_t width; size_t height; void* stream; } aqltap_hipMemset2DAsync_args;
typedef struct { void* dst; size_t pitch; int32_t value; size_t width; size_t height; void* stream; } aqltap_hipMemset2DAsync_spt_args;
typedef struct { void* dst; size_t pitch; int32_t value; size_t width; size_t height; } aqltap_hipMemset2D_spt_args;
typedef struct { struct aqltap_hipPitchedPtr pitchedDevPtr; int32_t value; struct aqltap_hipExtent extent; } aqltap_hipMemset3D_args;
typedef struct { struct aqltap_hipPitchedPtr pitchedDevPtr; int32_t value; struct aqltap_hipExtent extent; void* stream; } aqltap_hipMemset3DAsync_args;
typedef struct { struct aqltap_hipPitchedPtr pitchedDevPtr; int32_t value; struct aqltap_hipExtent extent; void* stream; } aqltap_hipMemset3DAsync_spt_args;
typedef struct { struct aqltap_hipPitchedPtr pitchedDevPtr; int32_t value; struct aqltap_hipExtent extent; } aqltap_hipMemset3D_spt_args;
typedef struct { void* dst; int32_t value; size_t sizeBytes; void* stream; } aqltap_hipMemsetAsync_args;
typedef struct { void* dst; int32_t value; size_t sizeBytes; void* stream; } aqltap_hipMemsetAsync_spt_args;
typedef struct { void* dest; uint16_t value; size_t count; } aqltap_hipMemsetD16_args;
typedef struct { void* dest; uint16_t value; size_t count; void* stream; } aqltap_hipMemsetD16Async_args;
typedef struct { void* dst; size_t dstPitch; uint16_t value; size_t width; size_t height; } aqltap_hipMemsetD2D16_args;
typedef struct { void* dst; size_t dstPitch; uint16_t value; size_t width; size_t height; void* stream; } aqltap_hipMemsetD2D16Async_args;
typedef struct { void* dst; size_t dstPitch; uint32_t value; size_t width; size_t height; } aqltap_hipMemsetD2D32_args;
typedef struct { void* dst; size_t dstPitch; uint32_t value; size_t width; size_t height; void* stream; } aqltap_hipMemsetD2D32Async_args;
typedef struct { void* dst; size_t dstPitch; uint8_t value; size_t width; size_t height; } aqltap_hipMemsetD2D8_args;
typedef struct { void* dst; size_t dstPitch; uint8_t value; size_t width; size_t height; void* stream; } aqltap_hipMemsetD2D8Async_args;
typedef struct { void* dest; int32_t value; size_t count; } aqltap_hipMemsetD32_args;
typedef struct { void* dst; int32_t value; size_t count; void* stream; } aqltap_hipMemsetD32Async_args;
typedef struct { void* dest; uint8_t value; size_t count; } aqltap_hipMemsetD8_args;
typedef struct { void* dest; uint8_t value; size_t count; void* stream; } aqltap_hipMemsetD8Async_args;
typedef struct { void* dst; int32_t value; size_t sizeBytes; } aqltap_hipMemset_spt_args;
typedef struct { void** pHandle; void* pMipmappedArrayDesc; uint32_t numMipmapLevels; } aqltap_hipMipmappedArrayCreate_args;
typedef struct { void* hMipmappedArray; } aqltap_hipMipmappedArrayDestroy_args;
typedef struct { void** pLevelArray; void* hMipMappedArray; uint32_t level; } aqltap_hipMipmappedArrayGetLevel_args;
typedef struct { void** function; void* module; char const* kname; } aqltap_hipModuleGetFunction_args;
typedef struct { void** dptr; size_t* bytes; void* hmod; char const* name; } aqltap_hipModuleGetGlobal_args;
typedef struct { void** texRef; void* hmod; char const* name; } aqltap_hipModuleGetTexRef_args;
typedef struct { void* f; uint32_t gridDimX; uint32_t gridDimY; uint32_t gridDimZ; uint32_t blockDimX; uint32_t blockDimY; uint32_t blockDimZ; uint32_t sharedMemBytes; void* stream; void** kernelParams; } aqltap_hipModuleLaunchCooperativeKernel_args;
typedef struct { void* launchParamsList; uint32_t numDevices; uint32_t flags; } aqltap_hipModuleLaunchCooperativeKernelMultiDevice_args;
typedef struct { void* f; uint32_t gridDimX; uint32_t gridDimY; uint32_t gridDimZ; uint32_t blockDimX; uint32_t blockDimY; uint32_t blockDimZ; uint32_t sharedMemBytes; void* stream; void** kernelParams; void** extra; } aqltap_hipModuleLaunchKernel_args;
typedef struct { void** module; char const* fname; } aqltap_hipModuleLoad_args;
typedef struct { void** module; void const* image; } aqltap_hipModuleLoadData_args;
typedef struct { void** module; void const* image; uint32_t numOptions; uint32_t /* hipJitOption */* options; void** optionValues; } aqltap_hipModuleLoadDataEx_args;
typedef struct { int32_t* numBlocks; void* f; int32_t blockSize; size_t dynSharedMemPerBlk; } aqltap_hipModuleOccupancyMaxActiveBlocksPerMultiprocessor_args;
typedef struct { int32_t* numBlocks; void* f; int32_t blockSize; size_t dynSharedMemPerBlk; uint32_t flags; } aqltap_hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_args;
typedef struct { int32_t* gridSize; int32_t* blockSize; void* f; size_t dynSharedMemPerBlk; int32_t blockSizeLimit; } aqltap_hipModuleOccupancyMaxPotentialBlockSize_args;
typedef struct { int32_t* gridSize; int32_t* blockSize; void* f; size_t dynSharedMemPerBlk; int32_t blockSizeLimit; uint32_t flags; } aqltap_hipModuleOccupancyMaxPotentialBlockSizeWithFlags_args;
typedef struct { void* module; } aqltap_hipModuleUnload_args;
typedef struct { int32_t* numBlocks; void const* f; int32_t blockSize; size_t dynSharedMemPerBlk; } aqltap_hipOccupancyMaxActiveBlocksPerMultiprocessor_args;
typedef struct { int32_t* numBlocks; void const* f; int32_t blockSize; size_t dynSharedMemPerBlk; uint32_t flags; } aqltap_hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_args;
typedef struct { int32_t* gridSize; int32_t* blockSize; void const* f; size_t dynSharedMemPerBlk; int32_t blockSizeLimit; } aqltap_hipOccupancyMaxPotentialBlockSize_args;
typedef struct { void* data; uint32_t /* hipPointer_attribute */ attribute; void* ptr; } aqltap_hipPointerGetAttribute_args;
typedef struct { void* attributes; void const* ptr; } aqltap_hipPointerGetAttributes_args;
typedef struct { uint32_t id; void* fun; void* arg; } aqltap_hipRegisterActivityCallback_args;
typedef struct { uint32_t id; void* fun; void* arg; } aqltap_hipRegisterApiCallback_args;
typedef struct { uint32_t id; } aqltap_hipRemoveActivityCallback_args;
typedef struct { uint32_t id; } aqltap_hipRemoveApiCallback_args;
typedef struct { int32_t* runtimeVersion; } aqltap_hipRuntimeGetVersion_args;
typedef struct { int32_t deviceId; } aqltap_hipSetDevice_args;
typedef struct { uint32_t flags; } aqltap_hipSetDeviceFlags_args;
typedef struct { void const* arg; size_t size; size_t offset; } aqltap_hipSetupArgument_args;
typedef struct { void* const* extSemArray; void const* paramsArray; uint32_t numExtSems; void* stream; } aqltap_hipSignalExternalSemaphoresAsync_args;
typedef struct { void* stream; void* callback; void* userData; uint32_t flags; } aqltap_hipStreamAddCallback_args;
typedef struct { void* stream; void* callback; void* userData; uint32_t flags; } aqltap_hipStreamAddCallback_spt_args;
typedef struct { void* stream; void* dev_ptr; size_t length; uint32_t flags; } aqltap_hipStreamAttachMemAsync_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureMode */ mode; } aqltap_hipStreamBeginCapture_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureMode */ mode; } aqltap_hipStreamBeginCapture_spt_args;
typedef struct { void** stream; } aqltap_hipStreamCreate_args;
typedef struct { void** stream; uint32_t flags; } aqltap_hipStreamCreateWithFlags_args;
typedef struct { void** stream; uint32_t flags; int32_t priority; } aqltap_hipStreamCreateWithPriority_args;
typedef struct { void* stream; } aqltap_hipStreamDestroy_args;
typedef struct { void* stream; void** pGraph; } aqltap_hipStreamEndCapture_args;
typedef struct { void* stream; void** pGraph; } aqltap_hipStreamEndCapture_spt_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureStatus */* pCaptureStatus; uint64_t* pId; } aqltap_hipStreamGetCaptureInfo_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureStatus */* pCaptureStatus; uint64_t* pId; } aqltap_hipStreamGetCaptureInfo_spt_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureStatus */* captureStatus_out; uint64_t* id_out; void** graph_out; void* const** dependencies_out; size_t* numDependencies_out; } aqltap_hipStreamGetCaptureInfo_v2_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureStatus */* captureStatus_out; uint64_t* id_out; void** graph_out; void* const** dependencies_out; size_t* numDependencies_out; } aqltap_hipStreamGetCaptureInfo_v2_spt_args;
typedef struct { void* stream; uint32_t* flags; } aqltap_hipStreamGetFlags_args;
typedef struct { void* stream; uint32_t* flags; } aqltap_hipStreamGetFlags_spt_args;
typedef struct { void* stream; int32_t* priority; } aqltap_hipStreamGetPriority_args;
typedef struct { void* stream; int32_t* priority; } aqltap_hipStreamGetPriority_spt_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureStatus */* pCaptureStatus; } aqltap_hipStreamIsCapturing_args;
typedef struct { void* stream; uint32_t /* hipStreamCaptureStatus */* pCaptureStatus; } aqltap_hipStreamIsCapturing_spt_args;
typedef struct { void* stream; } aqltap_hipStreamQuery_args;
typedef struct { void* stream; } aqltap_hipStreamQuery_spt_args;
typedef struct { void* stream; } aqltap_hipStreamSynchronize_args;
typedef struct { void* stream; } aqltap_hipStreamSynchronize_spt_args;
typedef struct { void* stream; void** dependencies; size_t numDependencies; uint32_t flags; } aqltap_hipStreamUpdateCaptureDependencies_args;
typedef struct { void* stream; void* event; uint32_t flags; } aqltap_hipStreamWaitEvent_args;
typedef struct { void* stream; void* event; uint32_t flags; } aqltap_hipStreamWaitEvent_spt_args;
typedef struct { void* stream; void* ptr; uint32_t value; uint32_t flags; uint32_t mask; } aqltap_hipStreamWaitValue32_args;
typedef struct { void* stream; void* ptr; uint64_t value; uint32_t flags; uint64_t mask; } aqltap_hipStreamWaitValue64_args;
typedef struct { void* stream; void* ptr; uint32_t value; uint32_t flags; } aqltap_hipStreamWriteValue32_args;
typedef struct { void* stream; void* ptr; uint64_t value; uint32_t flags; } aqltap_hipStreamWriteValue64_args;
typedef struct { void** pTexObject; void const* pResDesc; void const* pTexDesc; void const* pResViewDesc; } aqltap_hipTexObjectCreate_args;
typedef struct { void* texObject; } aqltap_hipTexObjectDestroy_args;
typedef struct { void* pResDesc; void* texObject; } aqltap_hipTexObjectGetResourceDesc_args;
typedef struct { void* pResViewDesc; void* texObject; } aqltap_hipTexObjectGetResourceViewDesc_args;
typedef struct { void* pTexDesc; void* texObject; } aqltap_hipTexObjectGetTextureDesc_args;
typedef struct { void** dev_ptr; void const* texRef; } aqltap_hipTexRefGetAddress_args;
typedef struct { uint32_t /* hipTextureAddressMode */* pam; void const* texRef; int32_t dim; } aqltap_hipTexRefGetAddressMode_args;
typedef struct { uint32_t /* hipTextureFilterMode */* pfm; void const* texRef; } aqltap_hipTexRefGetFilterMode_args;
typedef struct { uint32_t* pFlags; void const* texRef; } aqltap_hipTexRefGetFlags_args;
typedef struct { uint32_t /* hipArray_Format */* pFormat; int32_t* pNumChannels; void const* texRef; } aqltap_hipTexRefGetFormat_args;
typedef struct { int32_t* pmaxAnsio; void const* texRef; } aqltap_hipTexRefGetMaxAnisotropy_args;
typedef struct { void** pArray; void const* texRef; } aqltap_hipTexRefGetMipMappedArray_args;
typedef struct { uint32_t /* hipTextureFilterMode */* pfm; void const* texRef; } aqltap_hipTexRefGetMipmapFilterMode_args;
typedef struct { float* pbias; void const* texRef; } aqltap_hipTexRefGetMipmapLevelBias_args;
typedef struct { float* pminMipmapLevelClamp; float* pmaxMipmapLevelClamp; void const* texRef; } aqltap_hipTexRefGetMipmapLevelClamp_args;
typedef struct { size_t* ByteOffset; void* texRef; void* dptr; size_t bytes; } aqltap_hipTexRefSetAddress_args;
typedef struct { void* texRef; void const* desc; void* dptr; size_t Pitch; } aqltap_hipTexRefSetAddress2D_args;
typedef struct { void* texRef; int32_t dim; uint32_t /* hipTextureAddressMode */ am; } aqltap_hipTexRefSetAddressMode_args;
typedef struct { void* tex; void const* array; uint32_t flags; } aqltap_hipTexRefSetArray_args;
typedef struct { void* texRef; float* pBorderColor; } aqltap_hipTexRefSetBorderColor_args;
typedef struct { void* texRef; uint32_t /* hipTextureFilterMode */ fm; } aqltap_hipTexRefSetFilterMode_args;
typedef struct { void* texRef; uint32_t Flags; } aqltap_hipTexRefSetFlags_args;
typedef struct { void* texRef; uint32_t /* hipArray_Format */ fmt; int32_t NumPackedComponents; } aqltap_hipTexRefSetFormat_args;
typedef struct { void* texRef; uint32_t maxAniso; } aqltap_hipTexRefSetMaxAnisotropy_args;
typedef struct { void* texRef; uint32_t /* hipTextureFilterMode */ fm; } aqltap_hipTexRefSetMipmapFilterMode_args;
typedef struct { void* texRef; float bias; } aqltap_hipTexRefSetMipmapLevelBias_args;
typedef struct { void* texRef; float minMipMapLevelClamp; float maxMipMapLevelClamp; } aqltap_hipTexRefSetMipmapLevelClamp_args;
typedef struct { void* texRef; void* mipmappedArray; uint32_t Flags; } aqltap_hipTexRefSetMipmappedArray_args;
typedef struct { uint32_t /* hipStreamCaptureMode */* mode; } aqltap_hipThreadExchangeStreamCaptureMode_args;
typedef struct { void const* tex; } aqltap_hipUnbindTexture_args;
typedef struct { void* const* extSemArray; void const* paramsArray; uint32_t numExtSems; void* stream; } aqltap_hipWaitExternalSemaphoresAsync_args;
typedef struct { uint16_t extension; struct aqltap_hsa_agent_s agent; uint16_t version_major; uint16_t version_minor; bool* result; } aqltap_hsa_agent_extension_supported_args;
typedef struct { struct aqltap_hsa_agent_s agent; uint32_t /* hsa_profile_t */ profile; uint16_t* mask; } aqltap_hsa_agent_get_exception_policies_args;
typedef struct { struct aqltap_hsa_agent_s agent; uint32_t /* hsa_agent_info_t */ attribute; void* value; } aqltap_hsa_agent_get_info_args;
typedef struct { struct aqltap_hsa_agent_s agent; void* callback; void* data; } aqltap_hsa_agent_iterate_caches_args;
typedef struct { struct aqltap_hsa_agent_s agent; void* callback; void* data; } aqltap_hsa_agent_iterate_isas_args;
typedef struct { struct aqltap_hsa_agent_s agent; void* callback; void* data; } aqltap_hsa_agent_iterate_regions_args;
typedef struct { uint16_t extension; struct aqltap_hsa_agent_s agent; uint16_t version_major; uint16_t* version_minor; bool* result; } aqltap_hsa_agent_major_extension_supported_args;
typedef struct { struct aqltap_hsa_agent_s agent; void* callback; void* data; } aqltap_hsa_amd_agent_iterate_memory_pools_args;
typedef struct { struct aqltap_hsa_agent_s agent; struct aqltap_hsa_amd_memory_pool_s memory_pool; uint32_t /* hsa_amd_agent_memory_pool_info_t */ attribute; void* value; } aqltap_hsa_amd_agent_memory_pool_get_info_args;
typedef struct { struct aqltap_hsa_agent_s agent; size_t threshold; } aqltap_hsa_amd_agent_set_async_scratch_limit_args;
typedef struct { uint32_t num_agents; struct aqltap_hsa_agent_s const* agents; uint32_t const* flags; void const* ptr; } aqltap_hsa_amd_agents_allow_access_args;
typedef struct { void* callback; void* arg; } aqltap_hsa_amd_async_function_args;
typedef struct { struct aqltap_hsa_agent_s agent; uint32_t /* hsa_amd_coherency_type_s */* type; } aqltap_hsa_amd_coherency_get_type_args;
typedef struct { struct aqltap_hsa_agent_s agent; uint32_t /* hsa_amd_coherency_type_s */ type; } aqltap_hsa_amd_coherency_set_type_args;
typedef struct { void* ptr; void* callback; } aqltap_hsa_amd_deregister_deallocation_callback_args;
typedef struct { uint8_t* flags; void* file; } aqltap_hsa_amd_enable_logging_args;
typedef struct { struct aqltap_hsa_agent_s agent; void const* image_descriptor; void const* image_layout; void const* image_data; uint32_t /* hsa_access_permission_t */ access_permission; struct aqltap_hsa_ext_image_s* image; } aqltap_hsa_amd_image_create_args;
typedef struct { uint32_t num_agents; struct aqltap_hsa_agent_s* agents; int32_t interop_handle; uint32_t flags; size_t* size; void** ptr; size_t* metadata_size; void const** metadata; } aqltap_hsa_amd_interop_map_buffer_args;
typedef struct { void* ptr; } aqltap_hsa_amd_interop_unmap_buffer_args;
typedef struct { void const* handle; size_t len; uint32_t num_agents; struct aqltap_hsa_agent_s const* mapping_agents; void** mapped_ptr; } aqltap_hsa_amd_ipc_memory_attach_args;
typedef struct { void* ptr; size_t len; void* handle; } aqltap_hsa_amd_ipc_memory_create_args;
typedef struct { void* mapped_ptr; } aqltap_hsa_amd_ipc_memory_detach_args;
typedef struct { void const* handle; struct aqltap_hsa_signal_s* signal; } aqltap_hsa_amd_ipc_signal_attach_args;
typedef struct { struct aqltap_hsa_signal_s signal; void* handle; } aqltap_hsa_amd_ipc_signal_create_args;
typedef struct { void* dst; struct aqltap_hsa_agent_s dst_agent; void const* src; struct aqltap_hsa_agent_s src_agent; size_t size; uint32_t num_dep_signals; struct aqltap_hsa_signal_s const* dep_signals; struct aqltap_hsa_signal_s completion_signal; } aqltap_hsa_amd_memory_async_copy_args;
typedef struct { void* dst; struct aqltap_hsa_agent_s dst_agent; void const* src; struct aqltap_hsa_agent_s src_agent; size_t size; uint32_t num_dep_signals; struct aqltap_hsa_signal_s const* dep_signals; struct aqltap_hsa_signal_s completion_signal; uint32_t /* hsa_amd_sdma_engine_id */ engine_id; bool force_copy_on_sdma; } aqltap_hsa_amd_memory_async_copy_on_engine_args;
typedef struct { void const* dst; void const* dst_offset; void const* src; void const* src_offset; void const* range; struct aqltap_hsa_agent_s copy_agent; uint32_t /* hsa_amd_copy_direction_t */ dir; uint32_t num_dep_signals; struct aqltap_hsa_signal_s const* dep_signals; struct aqltap_hsa_signal_s completion_signal; } aqltap_hsa_amd_memory_async_copy_rect_args;
typedef struct { struct aqltap_hsa_agent_s dst_agent; struct aqltap_hsa_agent_s src_agent; uint32_t* engine_ids_mask; } aqltap_hsa_amd_memory_copy_engine_status_args;
typedef struct { void* ptr; uint32_t value; size_t count; } aqltap_hsa_amd_memory_fill_args;
typedef struct { void* host_ptr; size_t size; struct aqltap_hsa_agent_s* agents; int32_t num_agent; void** agent_ptr; } aqltap_hsa_amd_memory_lock_args;
typedef struct { void* host_ptr; size_t size; struct aqltap_hsa_agent_s* agents; int32_t num_agent; struct aqltap_hsa_amd_memory_pool_s pool; uint32_t flags; void** agent_ptr; } aqltap_hsa_amd_memory_lock_to_pool_args;
typedef struct { void const* ptr; struct aqltap_hsa_amd_memory_pool_s memory_pool; uint32_t flags; } aqltap_hsa_amd_memory_migrate_args;
typedef struct { struct aqltap_hsa_amd_memory_pool_s memory_pool; size_t size; uint32_t flags; void** ptr; } aqltap_hsa_amd_memory_pool_allocate_args;
typedef struct { struct aqltap_hsa_amd_memory_pool_s src_memory_pool; struct aqltap_hsa_amd_memory_pool_s dst_memory_pool; bool* result; } aqltap_hsa_amd_memory_pool_can_migrate_args;
typedef struct { void* ptr; } aqltap_hsa_amd_memory_pool_free_args;
typedef struct { struct aqltap_hsa_amd_memory_pool_s memory_pool; uint32_t /* hsa_amd_memory_pool_info_t */ attribute; void* value; } aqltap_hsa_amd_memory_pool_get_info_args;
typedef struct { void* host_ptr; } aqltap_hsa_amd_memory_unlock_args;
typedef struct { void const* ptr; void* info; void* alloc; uint32_t* num_agents_accessible; struct aqltap_hsa_agent_s** accessible; } aqltap_hsa_amd_pointer_info_args;
typedef struct { void const* ptr; void* userdata; } aqltap_hsa_amd_pointer_info_set_userdata_args;
typedef struct { int32_t dmabuf; } aqltap_hsa_amd_portable_close_dmabuf_args;
typedef struct { void const* ptr; size_t size; int32_t* dmabuf; uint64_t* offset; } aqltap_hsa_amd_portable_export_dmabuf_args;
typedef struct { bool enable; } aqltap_hsa_amd_profiling_async_copy_enable_args;
typedef struct { struct aqltap_hsa_agent_s agent; uint64_t agent_tick; uint64_t* system_tick; } aqltap_hsa_amd_profiling_convert_tick_to_system_domain_args;
typedef struct { struct aqltap_hsa_signal_s signal; void* time; } aqltap_hsa_amd_profiling_get_async_copy_time_args;
typedef struct { struct aqltap_hsa_agent_s agent; struct aqltap_hsa_signal_s signal; void* time; } aqltap_hsa_amd_profiling_get_dispatch_time_args;
typedef struct { void* queue; int32_t enable; } aqltap_hsa_amd_profiling_set_profiler_enabled_args;
typedef struct { void const* queue; uint32_t num_cu_mask_count; uint32_t* cu_mask; } aqltap_hsa_amd_queue_cu_get_mask_args;
typedef struct { void const* queue; uint32_t num_cu_mask_count; uint32_t const* cu_mask; } aqltap_hsa_amd_queue_cu_set_mask_args;
typedef struct { void* queue; uint32_t /* hsa_queue_info_attribute_t */ attribute; void* value; } aqltap_hsa_amd_queue_get_info_args;
typedef struct { struct aqltap_hsa_agent_s agent_handle; uint32_t size; uint32_t type; void* callback; void* data; uint32_t private_segment_size; uint32_t group_segment_size; void** queue; } aqltap_hsa_amd_queue_intercept_create_args;
typedef struct { void* queue; void* callback; void* user_data; } aqltap_hsa_amd_queue_intercept_register_args;
typedef struct { void* queue; uint32_t /* hsa_amd_queue_priority_s */ priority; } aqltap_hsa_amd_queue_set_priority_args;
typedef struct { void* ptr; void* callback; void* user_data; } aqltap_hsa_amd_register_deallocation_callback_args;
typedef struct { void* callback; void* data; } aqltap_hsa_amd_register_system_event_handler_args;
typedef struct { void* callback; void* user_data; } aqltap_hsa_amd_runtime_queue_create_register_args;
typedef struct { struct aqltap_hsa_signal_s signal; uint32_t /* hsa_signal_condition_t */ cond; int64_t value; void* handler; void* arg; } aqltap_hsa_amd_signal_async_handler_args;
typedef struct { int64_t initial_value; uint32_t num_consumers; struct aqltap_hsa_agent_s const* consumers; uint64_t attributes; struct aqltap_hsa_signal_s* signal; } aqltap_hsa_amd_signal_create_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t** value_ptr; } aqltap_hsa_amd_signal_value_pointer_args;
typedef struct { uint32_t signal_count; struct aqltap_hsa_signal_s* signals; uint32_t /* hsa_signal_condition_t */* conds; int64_t* values; uint64_t timeout_hint; uint32_t /* hsa_wait_state_t */ wait_hint; int64_t* satisfying_value; } aqltap_hsa_amd_signal_wait_any_args;
typedef struct { struct aqltap_hsa_agent_s preferred_agent; } aqltap_hsa_amd_spm_acquire_args;
typedef struct { struct aqltap_hsa_agent_s preferred_agent; } aqltap_hsa_amd_spm_release_args;
typedef struct { struct aqltap_hsa_agent_s preferred_agent; size_t size_in_bytes; uint32_t* timeout; uint32_t* size_copied; void* dest; bool* is_data_loss; } aqltap_hsa_amd_spm_set_dest_buffer_args;
typedef struct { void* ptr; size_t size; void* attribute_list; size_t attribute_count; } aqltap_hsa_amd_svm_attributes_get_args;
typedef struct { void* ptr; size_t size; void* attribute_list; size_t attribute_count; } aqltap_hsa_amd_svm_attributes_set_args;
typedef struct { void* ptr; size_t size; struct aqltap_hsa_agent_s agent; uint32_t num_dep_signals; struct aqltap_hsa_signal_s const* dep_signals; struct aqltap_hsa_signal_s completion_signal; } aqltap_hsa_amd_svm_prefetch_async_args;
typedef struct { void* va; size_t size; } aqltap_hsa_amd_vmem_address_free_args;
typedef struct { void** va; size_t size; uint64_t address; uint64_t flags; } aqltap_hsa_amd_vmem_address_reserve_args;
typedef struct { void** va; size_t size; uint64_t address; uint64_t alignment; uint64_t flags; } aqltap_hsa_amd_vmem_address_reserve_align_args;
typedef struct { int32_t* dmabuf_fd; struct aqltap_hsa_amd_vmem_alloc_handle_s handle; uint64_t flags; } aqltap_hsa_amd_vmem_export_shareable_handle_args;
typedef struct { void* va; uint32_t /* hsa_access_permission_t */* perms; struct aqltap_hsa_agent_s agent_handle; } aqltap_hsa_amd_vmem_get_access_args;
typedef struct { struct aqltap_hsa_amd_vmem_alloc_handle_s memory_handle; struct aqltap_hsa_amd_memory_pool_s* pool; uint32_t /* hsa_amd_memory_type_t */* type; } aqltap_hsa_amd_vmem_get_alloc_properties_from_handle_args;
typedef struct { struct aqltap_hsa_amd_memory_pool_s pool; size_t size; uint32_t /* hsa_amd_memory_type_t */ type; uint64_t flags; struct aqltap_hsa_amd_vmem_alloc_handle_s* memory_handle; } aqltap_hsa_amd_vmem_handle_create_args;
typedef struct { struct aqltap_hsa_amd_vmem_alloc_handle_s memory_handle; } aqltap_hsa_amd_vmem_handle_release_args;
typedef struct { int32_t dmabuf_fd; struct aqltap_hsa_amd_vmem_alloc_handle_s* handle; } aqltap_hsa_amd_vmem_import_shareable_handle_args;
typedef struct { void* va; size_t size; size_t in_offset; struct aqltap_hsa_amd_vmem_alloc_handle_s memory_handle; uint64_t flags; } aqltap_hsa_amd_vmem_map_args;
typedef struct { struct aqltap_hsa_amd_vmem_alloc_handle_s* memory_handle; void* addr; } aqltap_hsa_amd_vmem_retain_alloc_handle_args;
typedef struct { void* va; size_t size; void const* desc; size_t desc_cnt; } aqltap_hsa_amd_vmem_set_access_args;
typedef struct { void* va; size_t size; } aqltap_hsa_amd_vmem_unmap_args;
typedef struct { struct aqltap_hsa_cache_s cache; uint32_t /* hsa_cache_info_t */ attribute; void* value; } aqltap_hsa_cache_get_info_args;
typedef struct { void* serialized_code_object; size_t serialized_code_object_size; char const* options; struct aqltap_hsa_code_object_s* code_object; } aqltap_hsa_code_object_deserialize_args;
typedef struct { struct aqltap_hsa_code_object_s code_object; } aqltap_hsa_code_object_destroy_args;
typedef struct { struct aqltap_hsa_code_object_s code_object; uint32_t /* hsa_code_object_info_t */ attribute; void* value; } aqltap_hsa_code_object_get_info_args;
typedef struct { struct aqltap_hsa_code_object_s code_object; char const* symbol_name; struct aqltap_hsa_code_symbol_s* symbol; } aqltap_hsa_code_object_get_symbol_args;
typedef struct { struct aqltap_hsa_code_object_s code_object; char const* module_name; char const* symbol_name; struct aqltap_hsa_code_symbol_s* symbol; } aqltap_hsa_code_object_get_symbol_from_name_args;
typedef struct { struct aqltap_hsa_code_object_s code_object; void* callback; void* data; } aqltap_hsa_code_object_iterate_symbols_args;
typedef struct { int32_t file; struct aqltap_hsa_code_object_reader_s* code_object_reader; } aqltap_hsa_code_object_reader_create_from_file_args;
typedef struct { void const* code_object; size_t size; struct aqltap_hsa_code_object_reader_s* code_object_reader; } aqltap_hsa_code_object_reader_create_from_memory_args;
typedef struct { struct aqltap_hsa_code_object_reader_s code_object_reader; } aqltap_hsa_code_object_reader_destroy_args;
typedef struct { struct aqltap_hsa_code_object_s code_object; void* alloc_callback; struct aqltap_hsa_callback_data_s callback_data; char const* options; void** serialized_code_object; size_t* serialized_code_object_size; } aqltap_hsa_code_object_serialize_args;
typedef struct { struct aqltap_hsa_code_symbol_s code_symbol; uint32_t /* hsa_code_symbol_info_t */ attribute; void* value; } aqltap_hsa_code_symbol_get_info_args;
typedef struct { struct aqltap_hsa_executable_s executable; struct aqltap_hsa_agent_s agent; char const* variable_name; void* address; } aqltap_hsa_executable_agent_global_variable_define_args;
typedef struct { uint32_t /* hsa_profile_t */ profile; uint32_t /* hsa_executable_state_t */ executable_state; char const* options; struct aqltap_hsa_executable_s* executable; } aqltap_hsa_executable_create_args;
typedef struct { uint32_t /* hsa_profile_t */ profile; uint32_t /* hsa_default_float_rounding_mode_t */ default_float_rounding_mode; char const* options; struct aqltap_hsa_executable_s* executable; } aqltap_hsa_executable_create_alt_args;
typedef struct { struct aqltap_hsa_executable_s executable; } aqltap_hsa_executable_destroy_args;
typedef struct { struct aqltap_hsa_executable_s executable; char const* options; } aqltap_hsa_executable_freeze_args;
typedef struct { struct aqltap_hsa_executable_s executable; uint32_t /* hsa_executable_info_t */ attribute; void* value; } aqltap_hsa_executable_get_info_args;
typedef struct { struct aqltap_hsa_executable_s executable; char const* module_name; char const* symbol_name; struct aqltap_hsa_agent_s agent; int32_t call_convention; struct aqltap_hsa_executable_symbol_s* symbol; } aqltap_hsa_executable_get_symbol_args;
typedef struct { struct aqltap_hsa_executable_s executable; char const* symbol_name; struct aqltap_hsa_agent_s const* agent; struct aqltap_hsa_executable_symbol_s* symbol; } aqltap_hsa_executable_get_symbol_by_name_args;
typedef struct { struct aqltap_hsa_executable_s executable; char const* variable_name; void* address; } aqltap_hsa_executable_global_variable_define_args;
typedef struct { struct aqltap_hsa_executable_s executable; struct aqltap_hsa_agent_s agent; void* callback; void* data; } aqltap_hsa_executable_iterate_agent_symbols_args;
typedef struct { struct aqltap_hsa_executable_s executable; void* callback; void* data; } aqltap_hsa_executable_iterate_program_symbols_args;
typedef struct { struct aqltap_hsa_executable_s executable; void* callback; void* data; } aqltap_hsa_executable_iterate_symbols_args;
typedef struct { struct aqltap_hsa_executable_s executable; struct aqltap_hsa_agent_s agent; struct aqltap_hsa_code_object_reader_s code_object_reader; char const* options; struct aqltap_hsa_loaded_code_object_s* loaded_code_object; } aqltap_hsa_executable_load_agent_code_object_args;
typedef struct { struct aqltap_hsa_executable_s executable; struct aqltap_hsa_agent_s agent; struct aqltap_hsa_code_object_s code_object; char const* options; } aqltap_hsa_executable_load_code_object_args;
typedef struct { struct aqltap_hsa_executable_s executable; struct aqltap_hsa_code_object_reader_s code_object_reader; char const* options; struct aqltap_hsa_loaded_code_object_s* loaded_code_object; } aqltap_hsa_executable_load_program_code_object_args;
typedef struct { struct aqltap_hsa_executable_s executable; struct aqltap_hsa_agent_s agent; char const* variable_name; void* address; } aqltap_hsa_executable_readonly_variable_define_args;
typedef struct { struct aqltap_hsa_executable_symbol_s executable_symbol; uint32_t /* hsa_executable_symbol_info_t */ attribute; void* value; } aqltap_hsa_executable_symbol_get_info_args;
typedef struct { struct aqltap_hsa_executable_s executable; uint32_t* result; } aqltap_hsa_executable_validate_args;
typedef struct { struct aqltap_hsa_executable_s executable; char const* options; uint32_t* result; } aqltap_hsa_executable_validate_alt_args;
typedef struct { uint16_t extension; char const** name; } aqltap_hsa_extension_get_name_args;
typedef struct { struct aqltap_hsa_isa_s code_object_isa; struct aqltap_hsa_isa_s agent_isa; bool* result; } aqltap_hsa_isa_compatible_args;
typedef struct { char const* name; struct aqltap_hsa_isa_s* isa; } aqltap_hsa_isa_from_name_args;
typedef struct { struct aqltap_hsa_isa_s isa; uint32_t /* hsa_profile_t */ profile; uint16_t* mask; } aqltap_hsa_isa_get_exception_policies_args;
typedef struct { struct aqltap_hsa_isa_s isa; uint32_t /* hsa_isa_info_t */ attribute; uint32_t index; void* value; } aqltap_hsa_isa_get_info_args;
typedef struct { struct aqltap_hsa_isa_s isa; uint32_t /* hsa_isa_info_t */ attribute; void* value; } aqltap_hsa_isa_get_info_alt_args;
typedef struct { struct aqltap_hsa_isa_s isa; uint32_t /* hsa_fp_type_t */ fp_type; uint32_t /* hsa_flush_mode_t */ flush_mode; uint32_t /* hsa_round_method_t */* round_method; } aqltap_hsa_isa_get_round_method_args;
typedef struct { struct aqltap_hsa_isa_s isa; void* callback; void* data; } aqltap_hsa_isa_iterate_wavefronts_args;
typedef struct { void* callback; void* data; } aqltap_hsa_iterate_agents_args;
typedef struct { struct aqltap_hsa_region_s region; size_t size; void** ptr; } aqltap_hsa_memory_allocate_args;
typedef struct { void* ptr; struct aqltap_hsa_agent_s agent; uint32_t /* hsa_access_permission_t */ access; } aqltap_hsa_memory_assign_agent_args;
typedef struct { void* dst; void const* src; size_t size; } aqltap_hsa_memory_copy_args;
typedef struct { void* ptr; size_t size; } aqltap_hsa_memory_deregister_args;
typedef struct { void* ptr; } aqltap_hsa_memory_free_args;
typedef struct { void* ptr; size_t size; } aqltap_hsa_memory_register_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_add_write_index_relaxed_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_add_write_index_scacq_screl_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_add_write_index_scacquire_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_add_write_index_screlease_args;
typedef struct { void const* queue; uint64_t expected; uint64_t value; } aqltap_hsa_queue_cas_write_index_relaxed_args;
typedef struct { void const* queue; uint64_t expected; uint64_t value; } aqltap_hsa_queue_cas_write_index_scacq_screl_args;
typedef struct { void const* queue; uint64_t expected; uint64_t value; } aqltap_hsa_queue_cas_write_index_scacquire_args;
typedef struct { void const* queue; uint64_t expected; uint64_t value; } aqltap_hsa_queue_cas_write_index_screlease_args;
typedef struct { struct aqltap_hsa_agent_s agent; uint32_t size; uint32_t type; void* callback; void* data; uint32_t private_segment_size; uint32_t group_segment_size; void** queue; } aqltap_hsa_queue_create_args;
typedef struct { void* queue; } aqltap_hsa_queue_destroy_args;
typedef struct { void* queue; } aqltap_hsa_queue_inactivate_args;
typedef struct { void const* queue; } aqltap_hsa_queue_load_read_index_relaxed_args;
typedef struct { void const* queue; } aqltap_hsa_queue_load_read_index_scacquire_args;
typedef struct { void const* queue; } aqltap_hsa_queue_load_write_index_relaxed_args;
typedef struct { void const* queue; } aqltap_hsa_queue_load_write_index_scacquire_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_store_read_index_relaxed_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_store_read_index_screlease_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_store_write_index_relaxed_args;
typedef struct { void const* queue; uint64_t value; } aqltap_hsa_queue_store_write_index_screlease_args;
typedef struct { struct aqltap_hsa_region_s region; uint32_t /* hsa_region_info_t */ attribute; void* value; } aqltap_hsa_region_get_info_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_add_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_add_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_add_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_add_screlease_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_and_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_and_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_and_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_and_screlease_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t expected; int64_t value; } aqltap_hsa_signal_cas_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t expected; int64_t value; } aqltap_hsa_signal_cas_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t expected; int64_t value; } aqltap_hsa_signal_cas_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t expected; int64_t value; } aqltap_hsa_signal_cas_screlease_args;
typedef struct { int64_t initial_value; uint32_t num_consumers; struct aqltap_hsa_agent_s const* consumers; struct aqltap_hsa_signal_s* signal; } aqltap_hsa_signal_create_args;
typedef struct { struct aqltap_hsa_signal_s signal; } aqltap_hsa_signal_destroy_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_exchange_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_exchange_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_exchange_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_exchange_screlease_args;
typedef struct { uint32_t num_signals; struct aqltap_hsa_signal_s const* signals; uint32_t num_consumers; struct aqltap_hsa_agent_s const* consumers; struct aqltap_hsa_signal_group_s* signal_group; } aqltap_hsa_signal_group_create_args;
typedef struct { struct aqltap_hsa_signal_group_s signal_group; } aqltap_hsa_signal_group_destroy_args;
typedef struct { struct aqltap_hsa_signal_group_s signal_group; uint32_t /* hsa_signal_condition_t */ const* conditions; int64_t const* compare_values; uint32_t /* hsa_wait_state_t */ wait_state_hint; struct aqltap_hsa_signal_s* signal; int64_t* value; } aqltap_hsa_signal_group_wait_any_relaxed_args;
typedef struct { struct aqltap_hsa_signal_group_s signal_group; uint32_t /* hsa_signal_condition_t */ const* conditions; int64_t const* compare_values; uint32_t /* hsa_wait_state_t */ wait_state_hint; struct aqltap_hsa_signal_s* signal; int64_t* value; } aqltap_hsa_signal_group_wait_any_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; } aqltap_hsa_signal_load_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; } aqltap_hsa_signal_load_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_or_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_or_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_or_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_or_screlease_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_silent_store_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_silent_store_screlease_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_store_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_store_screlease_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_subtract_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_subtract_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_subtract_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_subtract_screlease_args;
typedef struct { struct aqltap_hsa_signal_s signal; uint32_t /* hsa_signal_condition_t */ condition; int64_t compare_value; uint64_t timeout_hint; uint32_t /* hsa_wait_state_t */ wait_state_hint; } aqltap_hsa_signal_wait_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; uint32_t /* hsa_signal_condition_t */ condition; int64_t compare_value; uint64_t timeout_hint; uint32_t /* hsa_wait_state_t */ wait_state_hint; } aqltap_hsa_signal_wait_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_xor_relaxed_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_xor_scacq_screl_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_xor_scacquire_args;
typedef struct { struct aqltap_hsa_signal_s signal; int64_t value; } aqltap_hsa_signal_xor_screlease_args;
typedef struct { struct aqltap_hsa_region_s region; uint32_t size; uint32_t type; uint32_t features; struct aqltap_hsa_signal_s doorbell_signal; void** queue; } aqltap_hsa_soft_queue_create_args;
typedef struct { uint32_t /* hsa_status_t */ status; char const** status_string; } aqltap_hsa_status_string_args;
typedef struct { uint16_t extension; uint16_t version_major; uint16_t version_minor; bool* result; } aqltap_hsa_system_extension_supported_args;
typedef struct { uint16_t extension; uint16_t version_major; uint16_t version_minor; void* table; } aqltap_hsa_system_get_extension_table_args;
typedef struct { uint32_t /* hsa_system_info_t */ attribute; void* value; } aqltap_hsa_system_get_info_args;
typedef struct { uint16_t extension; uint16_t version_major; size_t table_length; void* table; } aqltap_hsa_system_get_major_extension_table_args;
typedef struct { uint16_t extension; uint16_t version_major; uint16_t* version_minor; bool* result; } aqltap_hsa_system_major_extension_supported_args;
typedef struct { struct aqltap_hsa_wavefront_s wavefront; uint32_t /* hsa_wavefront_info_t */ attribute; void* value; } aqltap_hsa_wavefront_get_info_args;
typedef struct { uint64_t* tid; } aqltap_roctxGetThreadId_args;
typedef struct { char const* message; } aqltap_roctxMarkA_args;
typedef struct { char const* name; int32_t device_id; } aqltap_roctxNameHipDevice_args;
typedef struct { char const* name; void const* stream; } aqltap_roctxNameHipStream_args;
typedef struct { char const* name; void const* agent; } aqltap_roctxNameHsaAgent_args;
typedef struct { char const* name; } aqltap_roctxNameOsThread_args;
typedef struct { uint64_t tid; } aqltap_roctxProfilerPause_args;
typedef struct { uint64_t tid; } aqltap_roctxProfilerResume_args;
typedef struct { char const* message; } aqltap_roctxRangePushA_args;
typedef struct { char const* message; } aqltap_roctxRangeStartA_args;
typedef struct { uint64_t id; } aqltap_roctxRangeStop_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* nodeParams; } aqltap_hipGraphAddNode_args;
typedef struct { void** pGraphExec; void* graph; void* instantiateParams; } aqltap_hipGraphInstantiateWithParams_args;
typedef struct { void* hGraphExec; void* hNode; uint32_t isEnabled; } aqltap_hipGraphNodeSetEnabled_args;
typedef struct { void* stream; void* graph; void* const* dependencies; void const* dependencyData; size_t numDependencies; uint32_t /* hipStreamCaptureMode */ mode; } aqltap_hipStreamBeginCaptureToGraph_args;
typedef struct { void* pArrayDescriptor; void* array; } aqltap_hipArray3DGetDescriptor_args;
typedef struct { void* pArrayDescriptor; void* array; } aqltap_hipArrayGetDescriptor_args;
typedef struct { void* desc; void* extent; uint32_t* flags; void* array; } aqltap_hipArrayGetInfo_args;
typedef struct { int32_t device; uint32_t /* hipGraphMemAttributeType */ attr; void* value; } aqltap_hipDeviceGetGraphMemAttribute_args;
typedef struct { size_t* max_width; void const* desc; int32_t device; } aqltap_hipDeviceGetTexture1DLinearMaxWidth_args;
typedef struct { int32_t device; } aqltap_hipDeviceGraphMemTrim_args;
typedef struct { int32_t device; uint32_t /* hipGraphMemAttributeType */ attr; void* value; } aqltap_hipDeviceSetGraphMemAttribute_args;
typedef struct { uint32_t /* hipLimit_t */ limit; size_t value; } aqltap_hipDeviceSetLimit_args;
typedef struct { uint32_t /* hipError_t */ hipError; char const** errorString; } aqltap_hipDrvGetErrorName_args;
typedef struct { uint32_t /* hipError_t */ hipError; char const** errorString; } aqltap_hipDrvGetErrorString_args;
typedef struct { void** phGraphNode; void* hGraph; void* const* dependencies; size_t numDependencies; void* dptr; } aqltap_hipDrvGraphAddMemFreeNode_args;
typedef struct { void** phGraphNode; void* hGraph; void* const* dependencies; size_t numDependencies; void const* copyParams; void* ctx; } aqltap_hipDrvGraphAddMemcpyNode_args;
typedef struct { void** phGraphNode; void* hGraph; void* const* dependencies; size_t numDependencies; void const* memsetParams; void* ctx; } aqltap_hipDrvGraphAddMemsetNode_args;
typedef struct { void* hGraphExec; void* hNode; void const* copyParams; void* ctx; } aqltap_hipDrvGraphExecMemcpyNodeSetParams_args;
typedef struct { void* hGraphExec; void* hNode; void const* memsetParams; void* ctx; } aqltap_hipDrvGraphExecMemsetNodeSetParams_args;
typedef struct { void* hNode; void* nodeParams; } aqltap_hipDrvGraphMemcpyNodeGetParams_args;
typedef struct { void* hNode; void const* nodeParams; } aqltap_hipDrvGraphMemcpyNodeSetParams_args;
typedef struct { void** ptr; size_t size; uint32_t flags; } aqltap_hipExtHostAlloc_args;
typedef struct { void** mipmap; void* extMem; void const* mipmapDesc; } aqltap_hipExternalMemoryGetMappedMipmappedArray_args;
typedef struct { char const* symbol; void** funcPtr; uint64_t flags; uint32_t /* hipDriverEntryPointQueryResult */* driverStatus; } aqltap_hipGetDriverEntryPoint_args;
typedef struct { char const* symbol; void** funcPtr; uint64_t flags; uint32_t /* hipDriverEntryPointQueryResult */* status; } aqltap_hipGetDriverEntryPoint_spt_args;
typedef struct { void** functionPtr; void const* symbolPtr; } aqltap_hipGetFuncBySymbol_args;
typedef struct { char const* symbol; void** pfn; int32_t hipVersion; uint64_t flags; uint32_t /* hipDriverProcAddressQueryResult */* symbolStatus; } aqltap_hipGetProcAddress_args;
typedef struct { void** phGraphNode; void* hGraph; void* const* dependencies; size_t numDependencies; void const* nodeParams; } aqltap_hipGraphAddBatchMemOpNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* nodeParams; } aqltap_hipGraphAddExternalSemaphoresSignalNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void const* nodeParams; } aqltap_hipGraphAddExternalSemaphoresWaitNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* pNodeParams; } aqltap_hipGraphAddMemAllocNode_args;
typedef struct { void** pGraphNode; void* graph; void* const* pDependencies; size_t numDependencies; void* dev_ptr; } aqltap_hipGraphAddMemFreeNode_args;
typedef struct { void* hNode; void* nodeParams_out; } aqltap_hipGraphBatchMemOpNodeGetParams_args;
typedef struct { void* hNode; void* nodeParams; } aqltap_hipGraphBatchMemOpNodeSetParams_args;
typedef struct { void* graph; char const* path; uint32_t flags; } aqltap_hipGraphDebugDotPrint_args;
typedef struct { void* hGraphExec; void* hNode; void const* nodeParams; } aqltap_hipGraphExecBatchMemOpNodeSetParams_args;
typedef struct { void* hGraphExec; void* hNode; void const* nodeParams; } aqltap_hipGraphExecExternalSemaphoresSignalNodeSetParams_args;
typedef struct { void* hGraphExec; void* hNode; void const* nodeParams; } aqltap_hipGraphExecExternalSemaphoresWaitNodeSetParams_args;
typedef struct { void* graphExec; uint64_t* flags; } aqltap_hipGraphExecGetFlags_args;
typedef struct { void* graphExec; void* node; void* nodeParams; } aqltap_hipGraphExecNodeSetParams_args;
typedef struct { void* hNode; void* params_out; } aqltap_hipGraphExternalSemaphoresSignalNodeGetParams_args;
typedef struct { void* hNode; void const* nodeParams; } aqltap_hipGraphExternalSemaphoresSignalNodeSetParams_args;
typedef struct { void* hNode; void* params_out; } aqltap_hipGraphExternalSemaphoresWaitNodeGetParams_args;
typedef struct { void* hNode; void const* nodeParams; } aqltap_hipGraphExternalSemaphoresWaitNodeSetParams_args;
typedef struct { void* hSrc; void* hDst; } aqltap_hipGraphKernelNodeCopyAttributes_args;
typedef struct { void* node; void* pNodeParams; } aqltap_hipGraphMemAllocNodeGetParams_args;
typedef struct { void* node; void* dev_ptr; } aqltap_hipGraphMemFreeNodeGetParams_args;
typedef struct { void* hGraphExec; void* hNode; uint32_t* isEnabled; } aqltap_hipGraphNodeGetEnabled_args;
typedef struct { void* node; void* nodeParams; } aqltap_hipGraphNodeSetParams_args;
typedef struct { void* graph; void* object; uint32_t count; } aqltap_hipGraphReleaseUserObject_args;
typedef struct { void* graph; void* object; uint32_t count; uint32_t flags; } aqltap_hipGraphRetainUserObject_args;
typedef struct { void** library; void* kernel; } aqltap_hipKernelGetLibrary_args;
typedef struct { char const** name; void* kernel; } aqltap_hipKernelGetName_args;
typedef struct { void** kernels; uint32_t numKernels; void* library; } aqltap_hipLibraryEnumerateKernels_args;
typedef struct { void** pKernel; void* library; char const* name; } aqltap_hipLibraryGetKernel_args;
typedef struct { uint32_t* count; void* library; } aqltap_hipLibraryGetKernelCount_args;
typedef struct { void** library; void const* code; uint32_t /* hipJitOption */* jitOptions; void** jitOptionsValues; uint32_t numJitOptions; uint32_t /* hipLibraryOption_e */* libraryOptions; void** libraryOptionValues; uint32_t numLibraryOptions; } aqltap_hipLibraryLoadData_args;
typedef struct { void** library; char const* fileName; uint32_t /* hipJitOption */* jitOptions; void** jitOptionsValues; uint32_t numJitOptions; uint32_t /* hipLibraryOption_e */* libraryOptions; void** libraryOptionValues; uint32_t numLibraryOptions; } aqltap_hipLibraryLoadFromFile_args;
typedef struct { void* library; } aqltap_hipLibraryUnload_args;
typedef struct { void* state; uint32_t /* hipJitInputType */ type; void* data; size_t size; char const* name; uint32_t numOptions; uint32_t /* hipJitOption */* options; void** optionValues; } aqltap_hipLinkAddData_args;
typedef struct { void* state; uint32_t /* hipJitInputType */ type; char const* path; uint32_t numOptions; uint32_t /* hipJitOption */* options; void** optionValues; } aqltap_hipLinkAddFile_args;
typedef struct { void* state; void** hipBinOut; size_t* sizeOut; } aqltap_hipLinkComplete_args;
typedef struct { uint32_t numOptions; uint32_t /* hipJitOption */* options; void** optionValues; void** stateOut; } aqltap_hipLinkCreate_args;
typedef struct { void* state; } aqltap_hipLinkDestroy_args;
typedef struct { void const* dev_ptr; size_t count; uint32_t /* hipMemoryAdvise */ advice; struct aqltap_hipMemLocation location; } aqltap_hipMemAdvise_v2_args;
typedef struct { void* handle; void* dptr; size_t size; uint32_t /* hipMemRangeHandleType */ handleType; uint64_t flags; } aqltap_hipMemGetHandleForAddressRange_args;
typedef struct { void const* dev_ptr; size_t count; struct aqltap_hipMemLocation location; uint32_t flags; void* stream; } aqltap_hipMemPrefetchAsync_v2_args;
typedef struct { uint32_t* count; void* mod; } aqltap_hipModuleGetFunctionCount_args;
typedef struct { void** module; void const* fatbin; } aqltap_hipModuleLoadFatBinary_args;
typedef struct { size_t* dynamicSmemSize; void const* f; int32_t numBlocks; int32_t blockSize; } aqltap_hipOccupancyAvailableDynamicSMemPerBlock_args;
typedef struct { void const* value; uint32_t /* hipPointer_attribute */ attribute; void* ptr; } aqltap_hipPointerSetAttribute_args;
typedef struct { int32_t* device_arr; int32_t len; } aqltap_hipSetValidDevices_args;
typedef struct { void* stream; uint32_t count; void* paramArray; uint32_t flags; } aqltap_hipStreamBatchMemOp_args;
typedef struct { void* dst; void* src; } aqltap_hipStreamCopyAttributes_args;
typedef struct { void* stream; uint32_t /* hipLaunchAttributeID */ attr; void* value_out; } aqltap_hipStreamGetAttribute_args;
typedef struct { void* stream; int32_t* device; } aqltap_hipStreamGetDevice_args;
typedef struct { void* stream; uint64_t* streamId; } aqltap_hipStreamGetId_args;
typedef struct { void* stream; uint32_t /* hipLaunchAttributeID */ attr; void const* value; } aqltap_hipStreamSetAttribute_args;
typedef struct { void** pArray; void const* texRef; } aqltap_hipTexRefGetArray_args;
typedef struct { float* pBorderColor; void const* texRef; } aqltap_hipTexRefGetBorderColor_args;
typedef struct { void** object_out; void* ptr; void* destroy; uint32_t initialRefcount; uint32_t flags; } aqltap_hipUserObjectCreate_args;
typedef struct { void* object; uint32_t count; } aqltap_hipUserObjectRelease_args;
typedef struct { void* object; uint32_t count; } aqltap_hipUserObjectRetain_args;
/* NOLINTEND */

#endif
