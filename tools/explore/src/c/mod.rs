//! A history as a C program. Each step becomes the calls that the performer makes for it.

mod commands;

use std::collections::BTreeSet;

use memcts_emit_c::{Helpers, Program};
use memcts_fixtures::Submission;
use memcts_harness::Target;
use memcts_histories::*;

use crate::history::History;

/// A program that counts leaks measures after each window of this many cycles. It gives its verdict
/// after the last of its cycles, by when a cache has had 5,000 in which to fill.
const LEAK_WINDOW: usize = 32;
const LEAK_CYCLES: usize = 160 * LEAK_WINDOW;

struct Script(Plan);

/// The program for `history`. `second_device` is the index of that device, if it uses one.
pub(crate) fn program(
    target: &Target,
    history: &History,
    second_device: Option<u32>,
    about: &str,
) -> String {
    let (script, mut program) = (Script(history.plan()), Program::new(target, about));
    let plan = &script.0;
    program
        .using(Helpers::Sharing)
        .using(Helpers::Images)
        .using(Helpers::Histories);
    for (&name, label) in &plan.labels {
        if let Some(r#type) = type_of(label.noun) {
            program.define(&format!("HELPER {type}{};", plan.name(name)));
        }
        if matches!(
            label.noun,
            Noun::UsmHandle | Noun::PhysicalHandle | Noun::EventHandle
        ) {
            program.tell(&format!("{} = new_handle();", plan.name(name)));
        }
    }
    for index in (0..plan.steps.len()).filter(|&it| script.is_kernel(it)) {
        program.define(&format!("HELPER launch_t kernel_of_step{};", index + 1));
    }
    let patience = if history.count_leaks { 3 } else { 200 };
    let second = second_device.unwrap_or(u32::from(target.info().address.index == 0));
    program.tell(&format!(
        "begin_history(/* second device */ {second}, /* a gate's milliseconds */ {patience});"
    ));

    let mut lines = Vec::new();
    for (index, words) in plan.narration(usize::MAX).iter().enumerate() {
        lines.extend([String::new(), format!("/* {} */", words.trim_start())]);
        lines.extend(script.statements(index));
    }
    if history.count_leaks {
        program.using(Helpers::Leaks);
        let counted = BTreeSet::from_iter(plan.steps.iter().map(|it| it.process));
        let count = |process| {
            format!("  IN({process:?}) expect_no_growth({LEAK_WINDOW}, cycle == {LEAK_CYCLES});")
        };
        lines.extend([String::new(), format!("if (cycle % {LEAK_WINDOW} == 0) {{")]);
        lines.extend(counted.into_iter().map(count).chain(["}".to_owned()]));
        let body = Vec::from_iter(
            lines
                .iter()
                .skip(1)
                .map(|line| format!("  {line}").trim_end().to_owned()),
        );
        lines = vec![format!(
            "\nfor (int cycle = 1; cycle <= {LEAK_CYCLES}; cycle++) {{\n{}\n}}",
            body.join("\n")
        )];
    }
    program.tell(&lines.join("\n")).source()
}

fn type_of(noun: Noun) -> Option<&'static str> {
    Some(match noun {
        Noun::PeerAccess | Noun::Import(_) | Noun::Mapping => return None,
        Noun::Queue => "ur_queue_handle_t ",
        Noun::Pool => "ur_usm_pool_handle_t ",
        Noun::Buffer | Noun::SubBuffer | Noun::Image(..) => "ur_mem_handle_t ",
        Noun::Physical => "ur_physical_mem_handle_t ",
        Noun::Event => "ur_event_handle_t ",
        Noun::UsmHandle | Noun::PhysicalHandle | Noun::EventHandle => "handle_t *",
        Noun::Usm(_)
        | Noun::QueueOrderedUsm
        | Noun::OpenedUsm
        | Noun::Pages
        | Noun::View
        | Noun::Range => "char *",
    })
}

/// The lines that run `calls`, one statement on each line, at `site`.
fn block(site: Site, calls: &str) -> Vec<String> {
    let endpoint = match site.endpoint {
        Endpoint::Own => "OWN",
        Endpoint::OtherContext => "OTHER_CONTEXT",
        Endpoint::Joint => "JOINT",
        Endpoint::SecondDevice => "SECOND_DEVICE",
    };
    let head = format!("AT({:?}, {endpoint})", site.process);
    match Vec::from_iter(calls.lines())[..] {
        [call] => vec![format!("{head} {call}")],
        ref calls => [format!("{head} {{")]
            .into_iter()
            .chain(calls.iter().map(|it| format!("  {it}")))
            .chain(["}".to_owned()])
            .collect(),
    }
}

impl Script {
    fn label(&self, name: Name) -> Label {
        self.0.labels[&name]
    }

    /// The step that made `name`.
    fn maker(&self, name: Name) -> &Step {
        let mut steps = self.0.steps.iter().map(|it| &it.step);
        steps
            .find(|step| step.names().contains(&name))
            .expect("a step has made each name")
    }

    fn pointer(&self, part: Part) -> String {
        match part.at {
            0 => self.0.name(part.of),
            at => format!("{} + {at}", self.0.name(part.of)),
        }
    }

    fn is_kernel(&self, index: usize) -> bool {
        let Step::Enqueue(command) = &self.0.steps[index].step else {
            return false;
        };
        matches!(
            command.work,
            Work::Write { .. } | Work::Check { .. } | Work::CheckIndirectly { .. }
        )
    }

    fn site_of(&self, index: usize) -> Site {
        let Planned { step, process, .. } = &self.0.steps[index];
        let acted_on = match step {
            Step::Enqueue(command) => Some(command.queue),
            step => step.names().pop(),
        };
        acted_on.map_or(process.at(Endpoint::Own), |name| self.label(name).site)
    }

    fn statements(&self, index: usize) -> Vec<String> {
        let (planned, site) = (&self.0.steps[index], self.site_of(index));
        let mut lines = match (&planned.step, &planned.expect) {
            (Step::Exit { process }, _) => vec![format!("end_process({process:?}, 0);")],
            (Step::Kill { process }, _) => vec![format!("end_process({process:?}, SIGKILL);")],
            (Step::OpenGate, Expect::Pending(events)) => {
                let held = |&it: &Name| {
                    block(
                        self.label(it).site,
                        &format!("expect_held({});", self.0.name(it)),
                    )
                };
                events
                    .iter()
                    .flat_map(held)
                    .chain(block(site, "lift_gate();"))
                    .collect()
            }
            _ => block(site, &self.calls(index)),
        };
        if planned.outlasts_gate {
            let is_gate = |it: &&Planned| {
                matches!(
                    it.step,
                    Step::Enqueue(Command {
                        work: Work::Gate,
                        ..
                    })
                )
            };
            let gate = self.0.steps[..index]
                .iter()
                .rfind(is_gate)
                .map_or(planned.process, |it| it.process);
            lines.extend(block(gate.at(Endpoint::Own), "expect_gate_gave_way();"));
        }
        for &done in planned.completes.iter().filter(|&&it| self.is_kernel(it)) {
            lines.extend(block(
                self.site_of(done),
                &format!("expect_done(kernel_of_step{});", done + 1),
            ));
        }
        lines
    }

    /// The statements, one on each line, of a step that happens in one process.
    fn calls(&self, index: usize) -> String {
        let Planned { step, expect, .. } = &self.0.steps[index];
        let (name, pointer) = (|it| self.0.name(it), |it| self.pointer(it));
        let made = step.names().pop().map(name).unwrap_or_default();
        match *step {
            Step::Queue {
                out_of_order,
                submission,
                ..
            } => {
                let order = out_of_order.then_some("UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE");
                let mode = submission.map(|it| {
                    if it == Submission::Batched {
                        "UR_QUEUE_FLAG_SUBMISSION_BATCHED"
                    } else {
                        "UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE"
                    }
                });
                let flags = Vec::from_iter(order.into_iter().chain(mode)).join(" | ");
                format!(
                    "{made} = new_queue({});",
                    if flags.is_empty() { "0" } else { &flags }
                )
            }
            Step::Pool { .. } => format!("{made} = new_pool();"),
            Step::Allocate {
                residence,
                len,
                pool,
                ..
            } => {
                let device = if residence == Residence::Host {
                    ""
                } else {
                    "device, "
                };
                format!(
                    "OK(urUSM{residence:?}Alloc(context, {device}NULL, {}, {len}, (void **)&{made}));",
                    pool.map_or("NULL".to_owned(), name)
                )
            }
            Step::Pages { len, fenced, .. } => {
                format!("{made} = new_pages({len}, /* fenced */ {fenced});")
            }
            Step::ReplacePages { of } => format!("replace_pages({made}, {});", self.label(of).len),
            Step::Import { part, way, .. } => match way {
                ImportWay::Import => format!(
                    "OK(urUSMImportExp(context, {}, {}));",
                    pointer(part),
                    part.len
                ),
                ImportWay::Register => format!(
                    "OK(urUSMHostAllocRegisterExp(context, {}, {}, NULL));",
                    pointer(part),
                    part.len
                ),
                ImportWay::Native => format!("import_natively({}, {});", pointer(part), part.len),
            },
            Step::Buffer { len, host, .. } => {
                let (flag, array) = match host {
                    HostUse::None => ("0", "NULL".to_owned()),
                    HostUse::Allocate => ("UR_MEM_FLAG_ALLOC_HOST_POINTER", "NULL".to_owned()),
                    HostUse::Use(part) => ("UR_MEM_FLAG_USE_HOST_POINTER", pointer(part)),
                    HostUse::Copy(part) => ("UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER", pointer(part)),
                };
                format!("{made} = new_buffer({flag}, {len}, {array});")
            }
            Step::SubBuffer { part, .. } => format!(
                "{made} = new_sub_buffer({}, {}, {});",
                name(part.of),
                part.at,
                part.len
            ),
            Step::NativeBuffer { of, .. } => format!("{made} = wrap_native_handle({});", name(of)),
            Step::Image { width, height, .. } => format!("{made} = new_image({width}, {height});"),
            Step::Physical { len, shared, .. } => {
                format!(
                    "{made} = create_phys_mem(round_up({len}), {});",
                    if shared {
                        "UR_PHYSICAL_MEM_FLAG_ENABLE_IPC"
                    } else {
                        "0"
                    }
                )
            }
            Step::Reserve { len, .. } => format!(
                "OK(urVirtualMemReserve(context, NULL, round_up({len}), (void **)&{made}));"
            ),
            Step::Map { to, from, .. } => {
                format!(
                    "OK(urVirtualMemMap(context, {}, round_up({}), {}, {}, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE));",
                    pointer(to),
                    to.len,
                    name(from.of),
                    from.at
                )
            }
            Step::Protect { of, writable } => {
                format!(
                    "OK(urVirtualMemSetAccess(context, {}, UR_VIRTUAL_MEM_ACCESS_FLAG_{}));",
                    self.extent(of),
                    if writable { "READ_WRITE" } else { "READ_ONLY" }
                )
            }
            Step::Event { shared, .. } => format!(
                "{made} = create_event({});",
                if shared {
                    "UR_EXP_EVENT_FLAG_IPC_EXP"
                } else {
                    "0"
                }
            ),
            Step::PeerAccess { .. } => {
                "OK(urUsmP2PEnablePeerAccessExp(device, other_device()));".to_owned()
            }
            Step::Retain { of, .. } => format!(
                "OK(ur{}Retain({made} = {}));",
                self.spelling(of).0,
                name(of)
            ),
            Step::Release { of } => self.release(of),
            Step::Close { of } => format!(
                "OK(urIPCClose{}HandleExp(context, {made}));",
                self.spelling(of).1
            ),
            Step::Get { of, .. } => {
                let context = if self.label(of).noun == Noun::Event {
                    ""
                } else {
                    "context, "
                };
                format!(
                    "OK(urIPCGet{}HandleExp({context}{}, &{made}->data, &{made}->size));\npublish({made});",
                    self.spelling(of).1,
                    name(of)
                )
            }
            Step::Open { of, new, .. } => {
                let (handle, noun) = (name(of), self.label(new).noun);
                let (device, cast) = (
                    if noun == Noun::Event { "" } else { "device, " },
                    if noun == Noun::OpenedUsm {
                        "(void **)"
                    } else {
                        ""
                    },
                );
                format!(
                    "OK(urIPCOpen{}HandleExp(context, {device}{handle}->bytes, {handle}->size, {cast}&{made}));",
                    self.spelling(of).1
                )
            }
            Step::Query { of } => self.query(of, expect),
            Step::HostWrite { part } => format!(
                "write_pattern({}, {}, SEED({}));",
                pointer(part),
                part.len,
                index + 1
            ),
            Step::HostCheck { part } => {
                commands::comparison(&self.0.name(part.of), part.at, expect)
            }
            Step::ContextCopy { to, from } => format!(
                "OK(urUSMContextMemcpyExp(context, {}, {}, {}));",
                pointer(to),
                pointer(from),
                to.len
            ),
            Step::Enqueue(ref command) => self.command(index, command, expect),
            Step::Flush { .. } => format!("OK(urQueueFlush({made}));"),
            Step::Finish { .. } => format!("OK(urQueueFinish({made}));"),
            Step::Wait { .. } if *expect == Expect::Error => {
                format!("expect_wait_to_fail({made});")
            }
            Step::Wait { ref events } => format!("OK(urEventWait({}));", self.wait_list(events)),
            Step::OpenGate | Step::Exit { .. } | Step::Kill { .. } => String::new(),
        }
    }

    /// How UR spells the kind of `name` in Retain and Release, and in its IPC calls.
    fn spelling(&self, name: Name) -> (&'static str, &'static str) {
        match self.label(name).noun {
            Noun::Physical | Noun::PhysicalHandle => ("PhysicalMem", "PhysMem"),
            Noun::Event | Noun::EventHandle => ("Event", "Event"),
            Noun::Queue => ("Queue", ""),
            Noun::Pool => ("USMPool", ""),
            _ => ("Mem", "Mem"),
        }
    }

    /// The bytes of a mapping or an import.
    fn covered_by(&self, name: Name) -> Part {
        match *self.maker(name) {
            Step::Map { to: part, .. } | Step::Import { part, .. } => part,
            _ => name.part(0, self.label(name).len),
        }
    }

    /// The address and the size of a mapping or a range, as two arguments.
    fn extent(&self, name: Name) -> String {
        let part = self.covered_by(name);
        format!("{}, round_up({})", self.pointer(part), part.len)
    }

    fn release(&self, of: Name) -> String {
        let (name, start) = (self.0.name(of), self.pointer(self.covered_by(of)));
        match self.label(of).noun {
            Noun::Usm(_) => format!("OK(urUSMFree(context, {name}));"),
            Noun::Pages => format!("free_pages({name}, {});", self.label(of).len),
            Noun::Import(ImportWay::Import) => format!("OK(urUSMReleaseExp(context, {start}));"),
            Noun::Import(ImportWay::Register) => {
                format!("OK(urUSMHostAllocUnregisterExp(context, {start}));")
            }
            Noun::Import(ImportWay::Native) => format!("free_natively({start});"),
            Noun::Range => format!("OK(urVirtualMemFree(context, {}));", self.extent(of)),
            Noun::Mapping => format!("OK(urVirtualMemUnmap(context, {}));", self.extent(of)),
            Noun::PeerAccess => {
                "OK(urUsmP2PDisablePeerAccessExp(device, other_device()));".to_owned()
            }
            Noun::UsmHandle | Noun::PhysicalHandle | Noun::EventHandle => format!(
                "OK(urIPCPut{}HandleExp(context, {name}->data));",
                self.spelling(of).1
            ),
            _ => format!("OK(ur{}Release({name}));", self.spelling(of).0),
        }
    }

    fn query(&self, of: Name, expect: &Expect) -> String {
        let (object, Label { noun, len, .. }) = (self.0.name(of), self.label(of));
        let &Expect::Object(state, references) = expect else {
            let kind = match noun {
                Noun::Mapping => return format!("expect_accessible({});", self.extent(of)),
                Noun::Buffer | Noun::SubBuffer => {
                    return format!("expect_buffer_size({object}, {len});");
                }
                Noun::Usm(Residence::Device) | Noun::OpenedUsm => "DEVICE",
                Noun::Usm(Residence::Shared) => "SHARED",
                _ => "HOST",
            };
            return format!(
                "expect_usm({}, {len}, UR_USM_TYPE_{kind});",
                self.pointer(self.covered_by(of))
            );
        };
        let state = match state {
            _ if noun == Noun::Physical => {
                format!("EXPECT_EQ(size_of({object}), round_up({len}));\n")
            }
            EventState::Any => String::new(),
            EventState::Held => format!("expect_held({object});\n"),
            EventState::Complete => {
                format!("EXPECT_EQ(status_of({object}), UR_EVENT_STATUS_COMPLETE);\n")
            }
            EventState::Failed => format!("expect_wait_to_fail({object});\n"),
        };
        let count = format!(
            "{}_references({object})",
            if noun == Noun::Event {
                "event"
            } else {
                "memory"
            }
        );
        match references {
            Some(references) => format!("{state}EXPECT_EQ({count}, {references});"),
            None => format!("{state}EXPECT({count} > 0, \"the reference count is 0\");"),
        }
    }

    /// The length of a list of events and the list, as two arguments.
    fn wait_list(&self, events: &[Name]) -> String {
        match Vec::from_iter(events.iter().map(|&it| self.0.name(it)))[..] {
            [] => "0, NULL".to_owned(),
            [ref event] => format!("1, &{event}"),
            ref all => format!("{}, EVENTS({})", all.len(), all.join(", ")),
        }
    }
}
