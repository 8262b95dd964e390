//! Runs the first kernel of the code object `SWAP_CODE` in place of each whose name contains
//! `SWAP_KERNEL`. It gets one more argument: a buffer that starts as a copy of the file `SWAP_DATA`.
use aqltap::{Interceptor, Kernel, Launch, Memory, Place, Submission};
use std::{env, error::Error, fs};

struct Swap(String);
/// Each queue loads the kernel, and fills the buffer, when it first needs them.
type Loaded = Option<(&'static Kernel, Memory)>;

impl Interceptor<Loaded> for Swap {
    fn on_packet(&self, packet: &mut Submission<Loaded>) {
        let is_wanted = |kernel: &Kernel| kernel.name().contains(&self.0);
        if packet.kernel().is_some_and(is_wanted) {
            swap(packet).unwrap_or_else(|error| eprintln!("swap: {error}"));
        }
    }
}

fn swap(packet: &mut Submission<Loaded>) -> Result<(), Box<dyn Error>> {
    let gpu = packet.queue().gpu().clone();
    // SAFETY: the user vouches for the code object, and for what its kernel does with the arguments.
    unsafe {
        if packet.state().is_none() {
            let code = gpu.load(&fs::read(env::var("SWAP_CODE")?)?)?;
            let kernel = *code.kernels().first().ok_or("the code has no kernel")?;
            *packet.state() = Some((kernel, gpu.allocate(&fs::read(env::var("SWAP_DATA")?)?)?));
        }
        let (kernel, data) = packet.state().as_ref().expect("it has been loaded");
        let launch = Launch::new(kernel).same_arguments().memory(data);
        Ok(packet.launch(Place::Instead, launch)?)
    }
}

aqltap::export_tool!(Swap(env::var("SWAP_KERNEL").expect("SWAP_KERNEL is set")));
