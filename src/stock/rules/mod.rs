//! Rules by kernel name, for bisecting a race with no rebuild. `docs/rules.md` is their manual.

mod delay;

use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::aql::Scope;
use crate::options::{Action, KernelNames, MOST_RULES, Rule};
use crate::stock::per_kernel::PerKernel;
use crate::trace::{self, Label};
use crate::{Barrier, Completion, Interceptor, Kernel, Setup, Submission};

/// Applies every rule that picks a dispatch.
pub(super) struct Rules {
    rules: Vec<Active>,
    /// Bit `n` says that the kernel's name matches rule `n`.
    matching: PerKernel<u32>,
    /// The process that the counts are of. Relaxed: only `on_load` uses it, before any packet.
    pid: AtomicU32,
}

struct Active {
    rule: Rule,
    label: Label,
    /// Dispatches whose kernel matched, on all queues. Relaxed throughout: it is only a count.
    matched: AtomicU64,
}

impl Rules {
    /// The rules of the `AQLTAP_*` variables, if there are any. A bad one draws a warning.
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
        let activate = |rule: Rule| Active {
            label: Label::new(&rule.to_string()),
            rule,
            matched: AtomicU64::new(0),
        };
        Self {
            rules: rules.into_iter().map(activate).collect(),
            matching: PerKernel::new(),
            pid: AtomicU32::new(0),
        }
    }

    #[cold]
    fn match_name(&self, kernel: &Kernel) -> u32 {
        let names = KernelNames::of(kernel.name_bytes());
        let bit =
            |(n, active): (usize, &Active)| u32::from(active.rule.pattern.matches(&names)) << n;
        self.rules.iter().enumerate().map(bit).sum()
    }

    fn apply(
        &self,
        Active {
            rule,
            label,
            matched,
        }: &Active,
        packet: &mut Submission,
    ) {
        if !rule
            .dispatches
            .contains(&(matched.fetch_add(1, Relaxed) + 1))
        {
            return;
        }
        packet.label(*label);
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
        // A forked child inherits its parent's counts.
        let pid = process::id();
        if self.pid.swap(pid, Relaxed) != pid {
            for active in &self.rules {
                active.matched.store(0, Relaxed);
            }
        }
    }

    fn on_packet(&self, packet: &mut Submission) {
        let Some(kernel) = packet.kernel() else {
            return;
        };
        let mut matching = *self.matching.get(kernel, || self.match_name(kernel));
        while matching != 0 {
            self.apply(&self.rules[matching.trailing_zeros() as usize], packet);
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
        for Active { rule, matched, .. } in &self.rules {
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
