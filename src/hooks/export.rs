//! The macro that makes a library a tool.

/// Makes this `cdylib` a tool for `aqltap run --tool`, `HSA_TOOLS_LIB` or `LD_PRELOAD`. Use it once.
///
/// List the interceptors, nearest the program first; or write `stack:` and an expression that
/// gives a [`Stack`](crate::Stack). They are evaluated once, when the tool is first needed.
///
/// ```
/// struct Mine;
/// impl aqltap::Interceptor for Mine {}
///
/// aqltap::export_tool!(Mine, aqltap::Tracer::new());
/// ```
#[macro_export]
macro_rules! export_tool {
    (stack: $stack:expr $(,)?) => {
        const _: () = {
            fn aqltap_make_stack() -> $crate::Stack {
                $stack
            }

            #[unsafe(export_name = "OnLoad")]
            unsafe extern "C" fn aqltap_on_load(
                table: *mut ::core::ffi::c_void,
                _version: u64,
                _failed: u64,
                _failed_names: *const *const ::core::ffi::c_char,
            ) -> bool {
                // SAFETY: only the runtime calls `OnLoad`, and `table` is the API table that it
                // passes.
                unsafe { $crate::internal::on_load(table, aqltap_make_stack) }
            }

            #[unsafe(export_name = "OnUnload")]
            unsafe extern "C" fn aqltap_on_unload() {
                // SAFETY: only the runtime calls `OnUnload`, and it does so as it shuts down.
                unsafe { $crate::internal::on_unload() }
            }

            #[unsafe(export_name = "aqltap_attach")]
            extern "C" fn aqltap_attach() {
                $crate::internal::on_attach(aqltap_make_stack);
            }

            #[unsafe(export_name = "aqltap_join_1")]
            extern "C" fn aqltap_join(
                host: $crate::internal::HostFn,
            ) -> ::core::option::Option<$crate::internal::GuestFn> {
                $crate::internal::on_join(host, aqltap_make_stack)
            }

            // In a preloaded tool, this takes the place of rocprofiler-register's function.
            #[unsafe(export_name = "rocprofiler_register_library_api_table")]
            unsafe extern "C-unwind" fn aqltap_on_tables_offered(
                name: *const ::core::ffi::c_char,
                import: *const ::core::ffi::c_void,
                version: u32,
                tables: *mut *mut ::core::ffi::c_void,
                count: u64,
                id: *mut ::core::ffi::c_void,
            ) -> ::core::ffi::c_int {
                // SAFETY: only a library that offers its tables calls this function, and the
                // arguments are that library's.
                unsafe {
                    $crate::internal::on_tables_offered(
                        name,
                        import,
                        version,
                        tables,
                        count,
                        id,
                        aqltap_make_stack,
                    )
                }
            }

            // From ROCm 5.3 on, the runtime treats any loaded library that exports this symbol as a
            // tool, even if `HSA_TOOLS_LIB` does not name it.
            #[unsafe(export_name = "HSA_AMD_TOOL_PRIORITY")]
            static AQLTAP_PRIORITY: u32 = 100;
        };
    };
    ($($interceptor:expr),+ $(,)?) => {
        $crate::export_tool!(stack: $crate::Stack::new()$(.with($interceptor))+);
    };
}
