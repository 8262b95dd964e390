/* What `cargo xtask generate` turns into crates/hsa-sys/src/bindings.rs.
 * It is parsed as C++, because the API tables are declared with decltype. */
#include <amd_hsa_queue.h>
#include <amd_hsa_signal.h>
#include <hsa.h>
#include <hsa_api_trace.h>
#include <hsa_ext_amd.h>
#include <hsa_ven_amd_loader.h>
