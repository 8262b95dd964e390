//! Rules that serialise, fence, delay or skip the kernels whose names match a pattern. They let a
//! user bisect a race without rebuilding the program. `docs/steering.md` is their manual.

mod delay;

use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::aql::Scope;
use crate::options::{Action, KernelNames, MOST_RULES, Rule};
use crate::stock::per_kernel::PerKernel;
use crate::trace::{self, Label};
use crate::{Barrier, Completion, Interceptor, Kernel, Setup, Submission};

/// The interceptor that applies to each dispatch every rule that picks it.
pub(super) struct Rules {
    rules: Vec<CountedRule>,
    /// For each kernel, a mask in which bit `n` is set if the kernel's name matches rule `n`.
    matching: PerKernel<u32>,
    /// The id of the process whose dispatches the rules have counted. Accesses are relaxed and pair
    /// with nothing: only `on_load` uses it, and the runtime starts on one thread at a time.
    pid: AtomicU32,
}

/// A rule, with the label that marks its packets in the trace and its count of dispatches.
struct CountedRule {
    rule: Rule,
    label: Label,
    /// How many dispatches, on all queues, were of a kernel that matches the rule's pattern.
    /// Accesses are relaxed and pair with nothing, since the count publishes no other data.
    matched: AtomicU64,
}

impl Rules {
    /// The rules in the environment's variables, or `None` if there are none. A rule that cannot be
    /// parsed is left out, with a warning.
    pub(super) fn from_environment() -> Option<Self> {
        let mut rules = Vec::new();
        for action in Action::ALL {
            let list = trace::setting(action.variable()).unwrap_or_default();
            for text in list.split(Rule::SEPARATOR).filter(|text| !text.is_empty()) {
                let why = match Rule::parse(action, text) {
                    Ok(_) if rules.len() == MOST_RULES => {
                        format!("there can be {MOST_RULES} rules at most")
                    }
                    Ok(rule) => {
                        rules.push(rule);
                        continue;
                    }
                    Err(why) => why,
                };
                trace::warn(&format!(
                    "the rule `{text}` in {} is ignored: {why}",
                    action.variable().name
                ));
            }
        }
        (!rules.is_empty()).then(|| Self::new(rules))
    }

    fn new(rules: Vec<Rule>) -> Self {
        let with_count = |rule: Rule| CountedRule {
            label: Label::new(&rule.to_string()),
            rule,
            matched: AtomicU64::new(0),
        };
        Self {
            rules: rules.into_iter().map(with_count).collect(),
            matching: PerKernel::new(),
            pid: AtomicU32::new(0),
        }
    }

    /// Returns a mask in which bit `n` is set if the kernel's name matches rule `n`.
    #[cold]
    fn match_name(&self, kernel: &Kernel) -> u32 {
        let names = KernelNames::of(kernel.name_bytes());
        let bit = |(n, counted): (usize, &CountedRule)| {
            u32::from(counted.rule.pattern.matches(&names)) << n
        };
        self.rules.iter().enumerate().map(bit).sum()
    }
}

impl CountedRule {
    /// Counts a dispatch whose kernel matches the rule, and acts on it if its number is in the
    /// rule's range.
    fn apply(&self, packet: &mut Submission) {
        let rule = &self.rule;
        if !rule
            .dispatches
            .contains(&(self.matched.fetch_add(1, Relaxed) + 1))
        {
            return;
        }
        packet.label(self.label);
        match rule.action {
            Action::Serialize => {
                packet.insert_before(Barrier::new());
                packet.insert_after(Barrier::new());
            }
            Action::Fence => packet.widen_fences(Scope::System, Scope::System),
            Action::Delay => delay::hold(packet, rule.delay),
            Action::Skip => packet.skip(),
        }
    }
}

impl Interceptor for Rules {
    fn on_load(&self, _: &mut Setup) {
        // A forked child has inherited its parent's counts, but must number its own dispatches from
        // 1.
        let pid = process::id();
        if self.pid.swap(pid, Relaxed) != pid {
            for counted in &self.rules {
                counted.matched.store(0, Relaxed);
            }
        }
    }

    fn on_packet(&self, packet: &mut Submission) {
        let Some(kernel) = packet.kernel() else {
            return;
        };
        let mut matching = *self.matching.get(kernel, || self.match_name(kernel));
        while matching != 0 {
            self.rules[matching.trailing_zeros() as usize].apply(packet);
            matching &= matching - 1;
        }
    }

    fn on_completion(&self, completion: &Completion) {
        delay::reached(completion);
    }

    fn on_unload(&self) {
        delay::end();
    }

    fn on_exit(&self) {
        for CountedRule { rule, matched, .. } in &self.rules {
            let (matched, first) = (matched.load(Relaxed), *rule.dispatches.start());
            if matched == 0 {
                trace::warn(&format!(
                    "`{rule}` matched nothing: this process dispatched no kernel of such a name"
                ));
            } else if matched < first {
                trace::warn(&format!(
                    "`{rule}` matched nothing: its range starts at {first}, and the last such dispatch was number {matched}"
                ));
            }
        }
    }
}
