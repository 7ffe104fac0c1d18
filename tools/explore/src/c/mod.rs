//! A history in words, and in C.

use std::collections::{BTreeMap, BTreeSet};

use memcts_emit_c::{Helpers, Program};
use memcts_harness::Target;

use crate::history::{History, KernelFill, Name, ObjectKind, Process, Step};

use crate::model::{Planned, Role, SignalState, plan_all};
use crate::scope::Scope;

/// A program that counts leaks measures after each window of this many cycles. It gives its verdict
/// after the last of its cycles, by when a cache has had 5,000 in which to fill.
const LEAK_WINDOW: usize = 32;
const LEAK_CYCLES: usize = 160 * LEAK_WINDOW;

pub(crate) struct Script<'a> {
    scope: &'a Scope,
    history: &'a History,
    plan: Vec<Planned>,
    named: BTreeMap<Name, (Role, ObjectKind)>,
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

    /// Describes each step up to `last` on a line. A leak has no last step, and then the tear-down
    /// is described too.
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
            (Role::Object, ObjectKind::PhysMem) => "memory",
            (Role::Object, ObjectKind::Usm) => "usm",
            (Role::Object, ObjectKind::Event) => "event",
        };
        format!("{noun}{}", name.0)
    }

    /// The first and the last name in `step`: what it acts on, and what it makes or also uses.
    fn names(&self, mut step: Step) -> [String; 2] {
        let names = step.names_mut();
        [names.first(), names.last()].map(|name| name.map_or(String::new(), |it| self.name(**it)))
    }

    fn words(&self, planned: &Planned) -> String {
        let ([of, other], size) = (self.names(planned.step), planned.size);
        match planned.step {
            Step::Create { kind, .. } => match kind {
                ObjectKind::Event => format!("{of} = create an IPC event"),
                ObjectKind::Usm => format!("{of} = allocate {size}"),
                ObjectKind::PhysMem => format!("{of} = create {size} of physical memory"),
            },
            Step::Retain { .. } => format!("{other} = retain {of}"),
            Step::Map { .. } => format!("{other} = map {of}"),
            Step::Get { .. } => format!("{other} = get {of}"),
            Step::Open { .. } => format!("{other} = open {of}"),
            Step::Release { .. } if planned.kind == ObjectKind::Usm => format!("free {of}"),
            Step::Release { .. } => format!("release {of}"),
            Step::Close { .. } => format!("close {of}"),
            Step::Unmap { .. } => format!("unmap {of}"),
            Step::Put { .. } => format!("put {of}"),
            Step::Write(_) => format!("a kernel writes {of}"),
            Step::Check { .. } => format!("a kernel checks {of}"),
            Step::Query { .. } => format!("query {of}"),
            Step::Signal { after: None, .. } => format!("behind a gate, signal {of}"),
            Step::Signal { .. } => format!("behind a gate, write {other} and signal {of}"),
            Step::Wait { then, .. } => {
                let gate = planned
                    .opens_gate_of
                    .map_or("", |_| ", which must take until the gate is opened");
                let kernel = then.map(|_| format!("a kernel checks {other} after a "));
                format!("{}wait for {of}{gate}", kernel.unwrap_or_default())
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
                (Role::Mapping, _) | (_, ObjectKind::Usm) => "void *",
                (_, ObjectKind::PhysMem) => "ur_physical_mem_handle_t ",
                (_, ObjectKind::Event) => "ur_event_handle_t ",
            };
            program.define(&format!("static {type}{};", self.name(name)));
            if role == Role::Handle {
                program.tell(&format!("{} = new_handle();", self.name(name)));
            }
        }
        if self.plan.iter().any(|it| it.kind == ObjectKind::Event) {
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
            lines.extend([String::new(), format!("if (cycle % {LEAK_WINDOW} == 0) {{")]);
            let count = |process| {
                format!(
                    "  IN({process:?}) expect_no_growth({LEAK_WINDOW}, cycle == {LEAK_CYCLES});"
                )
            };
            lines.extend(counted.into_iter().map(count).chain(["}".to_owned()]));
            let body: Vec<_> = lines[1..]
                .iter()
                .map(|line| format!("  {line}").trim_end().to_owned())
                .collect();

            lines = vec![format!(
                "\nfor (int cycle = 1; cycle <= {LEAK_CYCLES}; cycle++) {{\n{}\n}}",
                body.join("\n")
            )];
        }
        program.tell(&lines.join("\n")).source()
    }

    /// The lines of C for one step. `writing` says whether a kernel is behind the gate.
    fn statements(&self, planned: &Planned, writing: bool) -> Vec<String> {
        let here = |calls: &str| block(planned.process, calls);
        match planned.step {
            Step::Exit { process } => vec![format!("end_process({process:?}, 0);")],
            Step::Kill { process } => vec![format!("end_process({process:?}, SIGKILL);")],
            Step::Wait { then, .. } if planned.signal != Some(SignalState::Failed) => {
                let [event, data] = self.names(planned.step);
                let (mut start, mut waiting) = (String::new(), event.as_str());
                let mut end = format!("OK(urEventWait(1, &{event}));\n");
                if let Some((memory, seed)) = then.zip(planned.data) {
                    let bytes = self.bytes(memory, planned.payload.0);
                    start = format!(
                        "checking = start(second_queue, check_kernel, {data}, {bytes} / 4, {seed:#x}, {event});\n"
                    );
                    (waiting, end) = ("checking.done", "finish(checking);\n".to_owned());
                }
                end += &expect_status(&event, "COMPLETE");
                let Some(producer) = planned.opens_gate_of else {
                    return here(&(start + &end));
                };
                let pending = here(&format!("{start}expect_pending({waiting});"));
                let mut lines = [pending, block(producer, "open_gate();"), here(&end)].concat();
                if writing {
                    lines.extend(block(producer, "finish(writing);"));
                }
                lines
            }
            _ => here(&self.calls(planned)),
        }
    }

    /// The statements, one on each line, of a step that happens in one process.
    fn calls(&self, planned: &Planned) -> String {
        let ([of, other], size) = (self.names(planned.step), planned.size.0);
        // How UR spells the kind in its calls, and the parameters that events do without.
        let (ipc, object, context, device) = match planned.kind {
            ObjectKind::PhysMem => ("PhysMem", "PhysicalMem", "context, ", "device, "),
            ObjectKind::Usm => ("Mem", "", "context, ", "device, "),
            ObjectKind::Event => ("Event", "Event", "", ""),
        };
        match planned.step {
            Step::Create { kind, .. } => match kind {
                ObjectKind::PhysMem if self.scope.exports(kind) => format!(
                    "{of} = create_phys_mem(round_up({size}), UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);"
                ),
                ObjectKind::PhysMem => format!("{of} = create_phys_mem(round_up({size}), 0);"),
                // The fixtures add 512 bytes of guards. So does this, because the size decides
                // whether the allocation comes from a pool.
                ObjectKind::Usm => format!(
                    "OK(urUSMDeviceAlloc(context, device, NULL, NULL, {size} + 512, &{of}));"
                ),
                ObjectKind::Event => format!("{of} = create_ipc_event();"),
            },
            Step::Retain { .. } => format!("OK(ur{object}Retain({other} = {of}));"),
            Step::Release { .. } if planned.kind == ObjectKind::Usm => {
                format!("OK(urUSMFree(context, {of}));")
            }
            Step::Release { .. } => format!("OK(ur{object}Release({of}));"),
            Step::Close { .. } => format!("OK(urIPCClose{ipc}HandleExp(context, {of}));"),
            Step::Map { .. } => format!("{other} = map({of}, round_up({size}));"),
            Step::Unmap { .. } => format!("unmap({of}, round_up({size}));"),
            Step::Write(KernelFill { memory, seed }) => {
                let bytes = self.bytes(memory, size);
                format!("kernel_writes({of}, {bytes}, {seed:#x});")
            }
            Step::Check { of: memory } => {
                let (bytes, seed) = (self.bytes(memory, size), planned.data.unwrap_or_default());
                format!("kernel_sees({of}, {bytes}, {seed:#x});")
            }
            Step::Query { .. } => query(planned, &of),
            Step::Get { .. } => format!(
                "OK(urIPCGet{ipc}HandleExp({context}{of}, &{other}->data, &{other}->size));\n\
                 publish({other});"
            ),
            Step::Put { .. } => format!("OK(urIPCPut{ipc}HandleExp(context, {of}->data));"),
            Step::Open { .. } => format!(
                "OK(urIPCOpen{ipc}HandleExp(context, {device}{of}->bytes, {of}->size, &{other}));"
            ),
            Step::Signal { after, .. } => {
                let write = after.map_or(String::new(), |KernelFill { memory, seed }| {
                    let bytes = self.bytes(memory, planned.payload.0);
                    format!("writing = start(queue, fill_kernel, {other}, {bytes} / 4, {seed:#x}, NULL);\n")
                });
                format!("close_gate();\n{write}signal_event({of});")
            }
            Step::Wait { .. } => wait_must_fail(&of),
            Step::Exit { .. } | Step::Kill { .. } => String::new(),
        }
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

fn query(planned: &Planned, object: &str) -> String {
    let (is_event, size) = (planned.kind == ObjectKind::Event, planned.size.0);
    let state = match planned.signal {
        _ if !is_event => format!("EXPECT_EQ(size_of({object}), round_up({size}));\n"),
        None => String::new(),
        Some(SignalState::Pending) => format!("expect_pending({object});\n"),
        Some(SignalState::Complete) => expect_status(object, "COMPLETE"),
        Some(SignalState::Failed) => wait_must_fail(object) + &expect_status(object, "ERROR"),
    };
    let noun = if is_event { "event" } else { "memory" };
    let count = format!("{noun}_references({object})");
    match planned.references {
        Some(references) => format!("{state}EXPECT_EQ({count}, {references});"),
        None => format!("{state}EXPECT({count} > 0, \"the reference count is 0\");"),
    }
}

fn expect_status(event: &str, status: &str) -> String {
    format!("EXPECT_EQ(status_of({event}), UR_EVENT_STATUS_{status});\n")
}

fn wait_must_fail(event: &str) -> String {
    format!(
        "EXPECT(urEventWait(1, &{event}) != UR_RESULT_SUCCESS, \"a dead process's signal arrived\");\n"
    )
}

/// The lines that run `calls`, one statement on each line, in `process`.
fn block(process: Process, calls: &str) -> Vec<String> {
    if let [call] = Vec::from_iter(calls.lines())[..] {
        return vec![format!("IN({process:?}) {call}")];
    }
    let mut lines = vec![format!("IN({process:?}) {{")];
    lines.extend(calls.lines().map(|call| format!("  {call}")));
    lines.push("}".to_owned());
    lines
}
