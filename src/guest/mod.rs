//! A tool's side of the [link](crate::link): it runs its interceptors as stages of the host's chain, and
//! installs no hook and starts no thread of its own.

mod mirrors;
mod packets;

use self::mirrors::{gpu, kernel, queue};
use self::packets::QueueStage;
use crate::hsa::CodeObject;
use crate::intercept::stack::Installed;
use crate::intercept::stop::Job;
use crate::intercept::{Allocation, CodeLoad, Completion, ComputeUnits, MemoryQuery, Setup, Stack};
use crate::link::{self, Ask, CompletionFacts, Event, Moment, Reply};
use crate::os::{Nanos, Span, panics};
use crate::trace::{contain, warning};

/// Gives the host each interceptor of the tool's.
pub(crate) fn offer(stack: &Stack) {
    for &installed in &stack.0 {
        let name = installed.name.as_str().into();
        link::ask(Ask::AddInterceptor(link::handle_of(installed), name));
    }
}

/// The function that the host sends its events to.
pub(crate) extern "C" fn hear<'a>(event: Event<'a>, reply: Reply<'a>) -> u64 {
    let mut answer = 0;
    if let Event::Packet(stage, submission, facts) = event {
        // SAFETY: the host names a state that we gave it, and its calls for one queue never overlap.
        let stage = unsafe { link::follow_mut::<QueueStage>(stage) };
        if let Err(failure) = panics::catch_quickly(|| answer = stage.run(submission, facts)) {
            warning!("passing a packet to a tool {failure}; the program goes on");
        }
    } else {
        contain("passing an event to a tool", || {
            // SAFETY: the host names only what we have given it.
            answer = unsafe { handle(event, reply) }
        });
    }
    answer
}

/// # Safety
/// Each handle of ours in the event is one that we made for what its place stands for.
unsafe fn handle(event: Event<'_>, mut reply: Reply<'_>) -> u64 {
    // SAFETY: the caller promises that the handle is an interceptor's, and those are never freed.
    let of = |who| unsafe { link::follow::<Installed>(who) };
    match event {
        Event::Packet(..) => unreachable!("packets take a way of their own"),
        Event::Load(who) => {
            let mut setup = Setup::NOTHING;
            of(who).call(|it| it.on_load(&mut setup));
            return setup.bits();
        }
        Event::Unload(who) => of(who).call(|it| it.on_unload()),
        Event::Exit(who) => of(who).call(|it| it.on_exit()),
        Event::QueueCreated(who, name) => {
            return link::lend(QueueStage::new(of(who), mirrors::new_queue(name))) as u64;
        }
        Event::QueueDestroyed(stage, name) => {
            // SAFETY: this is the host's last use of the state that it got above.
            unsafe { link::take_back::<QueueStage>(stage) }.close();
            mirrors::forget_queue(name);
        }
        Event::QueueError(who, name, status) => {
            of(who).call(|it| it.on_queue_error(&queue(name), status));
        }
        Event::Completion(who, facts) => of(who).call(|it| it.on_completion(&completion(facts))),
        Event::CompletionsMissed(who, count) => of(who).call(|it| it.on_completions_missed(count)),
        Event::CodeLoading(who, on, bytes, verdict) => {
            let mut code = CodeLoad {
                original: bytes.get(),
                gpu: (on != 0).then(|| gpu(on)),
                replacement: None,
                fallback: verdict.fallback,
                failed: verdict.failed,
            };
            of(who).call(|it| it.on_code_loading(&mut code));
            (verdict.fallback, verdict.failed) = (code.fallback, code.failed);
            code.replacement.inspect(|bytes| reply.give(bytes));
        }
        Event::Code(who, handle, kernels, is_loaded) => {
            let kernels = kernels.get().iter().filter_map(|&it| kernel(it)).collect();
            let code = CodeObject { handle, kernels };
            if is_loaded {
                mirrors::LOADED.add(&code);
                of(who).call(|it| it.on_code_loaded(&code));
            } else {
                of(who).call(|it| it.on_code_unloaded(&code));
                mirrors::LOADED.remove(&code);
            }
        }
        Event::ComputeUnits(who, on, allowed) => {
            let (gpu, allowed) = (gpu(on), allowed.get().to_vec());
            let mut units = ComputeUnits { gpu, allowed };
            of(who).call(|it| it.on_compute_units(&mut units));
            reply.give(&Vec::from_iter(units.allowed.into_iter().map(u8::from)));
        }
        Event::Allocation(who, moment, on, bytes, refused) => {
            let mut allocation = Allocation::new(gpu(on), bytes);
            allocation.refused = refused;
            of(who).call(|it| match moment {
                Moment::Allocating => it.on_allocating(&mut allocation),
                Moment::Allocated => it.on_allocated(&allocation),
                Moment::Freed => it.on_freed(&allocation),
            });
            return allocation.refused.into();
        }
        Event::MemoryQuery(who, on, caps) => {
            let (gpu, [total, free]) = (gpu(on), *caps);
            let mut query = MemoryQuery { gpu, total, free };
            of(who).call(|it| it.on_memory_query(&mut query));
            *caps = [query.total, query.free];
        }
        Event::Stop(job, on) => {
            // SAFETY: the host names each job that we have lent it once.
            let job = unsafe { link::take_back::<Job>(job) };
            if on != 0 {
                job.run(&gpu(on));
            }
        }
        Event::Tables(callback, library, version, instance, tables) => {
            // SAFETY: we gave the host this handle when the callback was registered.
            unsafe {
                crate::api::deliver_from_host(callback, library, version, instance, tables.get())
            }
        }
        #[cfg(feature = "api-calls")]
        Event::Call(callback, function, thread, correlation, arguments, result) => {
            let result = Some(result).filter(|&result| !result.is_null());
            let call = crate::api::Call::in_host(function, thread, correlation, arguments, result);
            // SAFETY: we gave the host this handle when the callback was registered.
            call.inspect(|call| unsafe { call.tell(callback) });
        }
        #[cfg(not(feature = "api-calls"))]
        Event::Call(..) => {}
    }
    0
}

fn completion(facts: &CompletionFacts) -> Completion {
    let [start, end] = facts.times.map(Nanos);
    Completion {
        tag: facts.tag,
        queue: queue(facts.queue),
        kernel: kernel(facts.kernel),
        submitted: Nanos(facts.submit_ns),
        times: (facts.times != [0; 2]).then_some(Span { start, end }),
        may_still_run: facts.may_still_run,
        clock_offset_ns: facts.clock_offset_ns,
    }
}
