//! A history in words, and in C.

use std::collections::{BTreeMap, BTreeSet};

use memcts_emit_c::{Helpers, Program};
use memcts_harness::Target;

use crate::history::{Fill, History, Kind, Name, Process, Step};
use crate::jobs::LEAK_CYCLES;
use crate::model::{Planned, Role, Signal, plan_all};
use crate::scope::Scope;

pub(crate) struct Script<'a> {
    scope: &'a Scope,
    history: &'a History,
    plan: Vec<Planned>,
    named: BTreeMap<Name, (Role, Kind)>,
}

impl<'a> Script<'a> {
    /// `history` must be valid in `scope`.
    pub fn new(scope: &'a Scope, history: &'a History) -> Self {
        let (plan, model) =
            plan_all(scope, &history.steps).expect("the history was performed, so it is valid");
        Self {
            scope,
            history,
            plan,
            named: model.named,
        }
    }

    /// A line for each step up to `last`. Without one, a leak, the tear-down is told too.
    pub fn narration(&self, last: Option<usize>) -> Vec<String> {
        let told = &self.plan[..last.map_or(self.plan.len(), |last| last + 1)];
        let line = |(index, planned): (usize, &Planned)| {
            let part = if index < self.history.calls() {
                ""
            } else {
                "  (tear-down)"
            };
            format!("{:?}: {}{part}", planned.process, self.words(planned))
        };
        told.iter().enumerate().map(line).collect()
    }

    fn name(&self, name: Name) -> String {
        let noun = match self.named[&name] {
            (Role::Mapping, _) => "mapping",
            (Role::Handle, _) => "handle",
            (Role::Object, Kind::PhysMem) => "memory",
            (Role::Object, Kind::Usm) => "usm",
            (Role::Object, Kind::Event) => "event",
        };
        format!("{noun}{}", name.0)
    }

    fn words(&self, planned: &Planned) -> String {
        let name = |name| self.name(name);
        match planned.step {
            Step::Create {
                kind: Kind::Event,
                new,
                ..
            } => format!("{} = create an IPC event", name(new)),
            Step::Create {
                kind: Kind::Usm,
                new,
                ..
            } => format!("{} = allocate {}", name(new), planned.size),
            Step::Create { new, .. } => {
                format!("{} = create {} of physical memory", name(new), planned.size)
            }
            Step::Retain { of, new } => format!("{} = retain {}", name(new), name(of)),
            Step::Map { of, new } => format!("{} = map {}", name(new), name(of)),
            Step::Get { of, new } => format!("{} = get {}", name(new), name(of)),
            Step::Open { of, new, .. } => format!("{} = open {}", name(new), name(of)),
            Step::Release { of } if planned.kind == Kind::Usm => format!("free {}", name(of)),
            Step::Release { of } => format!("release {}", name(of)),
            Step::Close { of } => format!("close {}", name(of)),
            Step::Unmap { of } => format!("unmap {}", name(of)),
            Step::Put { of } => format!("put {}", name(of)),
            Step::Write(Fill { memory, .. }) => format!("a kernel writes {}", name(memory)),
            Step::Check { of } => format!("a kernel checks {}", name(of)),
            Step::Query { of } => format!("query {}", name(of)),
            Step::Signal { of, after: None } => format!("behind a gate, signal {}", name(of)),
            Step::Signal {
                of,
                after: Some(fill),
            } => {
                format!(
                    "behind a gate, write {} and signal {}",
                    name(fill.memory),
                    name(of)
                )
            }
            Step::Wait { of, then } => {
                let gate = planned
                    .opens_gate_of
                    .map_or("", |_| ", which must take until the gate is opened");
                let kernel =
                    then.map(|memory| format!("a kernel checks {} after a ", name(memory)));
                format!("{}wait for {}{gate}", kernel.unwrap_or_default(), name(of))
            }
            Step::Exit { .. } => "exit".to_owned(),
            Step::Kill { .. } => "is killed".to_owned(),
        }
    }

    pub fn program(&self, target: &Target, about: &str) -> String {
        let mut program = Program::new(target, about);
        program.using(Helpers::Sharing);
        for (&name, &(role, kind)) in &self.named {
            let r#type = match (role, kind) {
                (Role::Handle, _) => "handle_t *",
                (Role::Mapping, _) | (_, Kind::Usm) => "void *",
                (_, Kind::PhysMem) => "ur_physical_mem_handle_t ",
                (_, Kind::Event) => "ur_event_handle_t ",
            };
            program.define(&format!("static {type}{};", self.name(name)));
            if role == Role::Handle {
                program.tell(&format!("{} = new_handle();", self.name(name)));
            }
        }
        if self.plan.iter().any(|it| it.kind == Kind::Event) {
            program.define("HELPER launch_t writing, checking;");
        }

        let mut lines = Vec::new();
        let mut writing = false;
        for (planned, words) in self.plan.iter().zip(self.narration(None)) {
            lines.extend([String::new(), format!("/* {words} */")]);
            lines.extend(self.statements(planned, writing));
            if let Step::Signal { after, .. } = planned.step {
                writing = after.is_some();
            }
        }
        if self.history.count_leaks {
            program.using(Helpers::Leaks);
            let counted: BTreeSet<_> = self.plan.iter().map(|it| it.process).collect();
            lines.extend([String::new(), format!("if (cycle % {LEAK_CYCLES} == 0) {{")]);
            let count = |process| format!("  IN({process:?}) expect_no_growth({LEAK_CYCLES});");
            lines.extend(counted.into_iter().map(count).chain(["}".to_owned()]));
            let body: Vec<_> = lines[1..]
                .iter()
                .map(|line| format!("  {line}").trim_end().to_owned())
                .collect();
            let cycles = 50 * LEAK_CYCLES;
            lines = vec![format!(
                "\nfor (int cycle = 1; cycle <= {cycles}; cycle++) {{\n{}\n}}",
                body.join("\n")
            )];
        }
        program.tell(&lines.join("\n")).source()
    }

    /// The lines of C for one step. `writing` says whether a kernel is behind the gate.
    fn statements(&self, planned: &Planned, writing: bool) -> Vec<String> {
        let here = |calls: Vec<String>| block(planned.process, &calls);
        match planned.step {
            Step::Exit { process } => vec![format!("end_process({process:?}, 0);")],
            Step::Kill { process } => vec![format!("end_process({process:?}, SIGKILL);")],
            Step::Wait { of, then } if planned.signal != Some(Signal::Failed) => {
                let event = self.name(of);
                let (start, waiting, end) = match then.zip(planned.data) {
                    Some((memory, seed)) => {
                        let (data, bytes) =
                            (self.name(memory), self.bytes(memory, planned.payload.0));
                        let start = format!(
                            "checking = start(second_queue, check_kernel, {data}, {bytes} / 4, {seed:#x}, {event});"
                        );
                        (Some(start), "checking.done", "finish(checking);".to_owned())
                    }
                    None => (
                        None,
                        event.as_str(),
                        format!("OK(urEventWait(1, &{event}));"),
                    ),
                };
                let mut before = Vec::from_iter(start);
                let after = vec![
                    end,
                    expect(&format!("status_of({event})"), "UR_EVENT_STATUS_COMPLETE"),
                ];
                let Some(producer) = planned.opens_gate_of else {
                    return here([before, after].concat());
                };
                before.push(format!("expect_pending({waiting});"));
                let finish = writing.then(|| block(producer, &["finish(writing);".to_owned()]));
                [
                    here(before),
                    block(producer, &["open_gate();".to_owned()]),
                    here(after),
                    finish.unwrap_or_default(),
                ]
                .concat()
            }
            _ => here(self.calls(planned)),
        }
    }

    fn calls(&self, planned: &Planned) -> Vec<String> {
        let (name, size) = (|name| self.name(name), planned.size.0);
        let pick = |phys_mem, usm, event| match planned.kind {
            Kind::PhysMem => phys_mem,
            Kind::Usm => usm,
            Kind::Event => event,
        };
        let (ipc, object) = (
            pick("PhysMem", "Mem", "Event"),
            pick("PhysicalMem", "", "Event"),
        );
        let ok = |call: String| format!("OK({call});");
        match planned.step {
            Step::Create { kind, new, .. } => vec![match kind {
                Kind::PhysMem => {
                    let flags = if self.scope.exports(kind) {
                        "UR_PHYSICAL_MEM_FLAG_ENABLE_IPC"
                    } else {
                        "0"
                    };
                    format!(
                        "{} = create_phys_mem(round_up({size}), {flags});",
                        name(new)
                    )
                }
                // As large as in memcts, which adds guards, since the size decides on pooling.
                Kind::Usm => ok(format!(
                    "urUSMDeviceAlloc(context, device, NULL, NULL, {size} + 512, &{})",
                    name(new)
                )),
                Kind::Event => format!("{} = create_ipc_event();", name(new)),
            }],
            Step::Retain { of, new } => vec![ok(format!(
                "ur{object}Retain({} = {})",
                name(new),
                name(of)
            ))],
            Step::Release { of } if planned.kind == Kind::Usm => {
                vec![ok(format!("urUSMFree(context, {})", name(of)))]
            }
            Step::Release { of } => vec![ok(format!("ur{object}Release({})", name(of)))],
            Step::Close { of } => vec![ok(format!(
                "urIPCClose{ipc}HandleExp(context, {})",
                name(of)
            ))],
            Step::Map { of, new } => vec![format!(
                "{} = map({}, round_up({size}));",
                name(new),
                name(of)
            )],
            Step::Unmap { of } => vec![format!("unmap({}, round_up({size}));", name(of))],
            Step::Write(Fill { memory, seed }) => {
                vec![format!(
                    "kernel_writes({}, {}, {seed:#x});",
                    name(memory),
                    self.bytes(memory, size)
                )]
            }
            Step::Check { of } => {
                vec![format!(
                    "kernel_sees({}, {}, {:#x});",
                    name(of),
                    self.bytes(of, size),
                    planned.data.unwrap_or_default()
                )]
            }
            Step::Query { of } => self.query(planned, &name(of)),
            Step::Get { of, new } => {
                let (context, handle) = (pick("context, ", "context, ", ""), name(new));
                let get = format!(
                    "urIPCGet{ipc}HandleExp({context}{}, &{handle}->data, &{handle}->size)",
                    name(of)
                );
                vec![ok(get), format!("publish({handle});")]
            }
            Step::Put { of } => vec![ok(format!(
                "urIPCPut{ipc}HandleExp(context, {}->data)",
                name(of)
            ))],
            Step::Open { of, new, .. } => {
                let (device, handle) = (pick("device, ", "device, ", ""), name(of));
                vec![ok(format!(
                    "urIPCOpen{ipc}HandleExp(context, {device}{handle}->bytes, {handle}->size, &{})",
                    name(new)
                ))]
            }
            Step::Signal { of, after } => {
                let write = after.map(|Fill { memory, seed }| {
                    let (data, bytes) = (name(memory), self.bytes(memory, planned.payload.0));
                    format!(
                        "writing = start(queue, fill_kernel, {data}, {bytes} / 4, {seed:#x}, NULL);"
                    )
                });
                ["close_gate();".to_owned()]
                    .into_iter()
                    .chain(write)
                    .chain([format!("signal_event({});", name(of))])
                    .collect()
            }
            Step::Wait { of, .. } => vec![wait_must_fail(&name(of))],
            Step::Exit { .. } | Step::Kill { .. } => Vec::new(),
        }
    }

    fn query(&self, planned: &Planned, object: &str) -> Vec<String> {
        let status = |wanted| expect(&format!("status_of({object})"), wanted);
        let (mut checks, count) = match (planned.kind, planned.signal) {
            (Kind::Event, None) => (Vec::new(), "event"),
            (Kind::Event, Some(Signal::Pending)) => {
                (vec![format!("expect_pending({object});")], "event")
            }
            (Kind::Event, Some(Signal::Complete)) => {
                (vec![status("UR_EVENT_STATUS_COMPLETE")], "event")
            }
            (Kind::Event, Some(Signal::Failed)) => (
                vec![wait_must_fail(object), status("UR_EVENT_STATUS_ERROR")],
                "event",
            ),
            _ => (
                vec![expect(
                    &format!("size_of({object})"),
                    &format!("round_up({})", planned.size.0),
                )],
                "memory",
            ),
        };
        let count = format!("{count}_references({object})");
        checks.push(match planned.references {
            Some(references) => expect(&count, &references.to_string()),
            None => format!("EXPECT({count} > 0, \"the reference count is 0\");"),
        });
        checks
    }

    /// How many bytes kernels use of `memory`, which was asked to be `size`.
    fn bytes(&self, memory: Name, size: usize) -> String {
        if self.named[&memory].0 == Role::Mapping {
            format!("round_up({size})")
        } else {
            size.to_string()
        }
    }
}

fn expect(found: &str, wanted: &str) -> String {
    format!("EXPECT_EQ({found}, {wanted});")
}

fn wait_must_fail(event: &str) -> String {
    format!(
        "EXPECT(urEventWait(1, &{event}) != UR_RESULT_SUCCESS, \"a dead process's signal arrived\");"
    )
}

fn block(process: Process, calls: &[String]) -> Vec<String> {
    if let [call] = calls {
        return vec![format!("IN({process:?}) {call}")];
    }
    let body = calls.iter().map(|call| format!("  {call}"));
    [format!("IN({process:?}) {{")]
        .into_iter()
        .chain(body)
        .chain(["}".to_owned()])
        .collect()
}
