//! The commands of a history in C.

use memcts_histories::*;

use super::Script;

/// The statements that compare the bytes from `start` on in the array `bytes` with the model's.
pub(super) fn comparison(bytes: &str, mut start: usize, expect: &Expect) -> String {
    let Expect::Bytes(runs) = expect else {
        return String::new();
    };
    let statement = |&Run { len, content }: &Run| {
        start += len;
        let (step, period, skip) = match content {
            Content::Unknown => return None,
            Content::Pattern { step, skip } => (step, "UNREPEATED".to_owned(), skip),
            Content::Repeated { step, width, skip } => (step, width.to_string(), skip),
        };
        Some(format!(
            "expect_bytes({bytes} + {}, {len}, SEED({}), {period}, {skip});\n",
            start - len,
            step + 1
        ))
    };
    runs.iter().filter_map(statement).collect()
}

impl Script {
    pub(super) fn command(&self, index: usize, command: &Command, expect: &Expect) -> String {
        let event = command
            .event
            .map_or("NULL".to_owned(), |it| format!("&{}", self.0.name(it)));
        let last = self.enqueue(index, command, &event, expect);
        if command.rehearsals == 0 {
            return last;
        }
        let (queue, mut body) = (
            self.0.name(command.queue),
            self.enqueue(index, command, "&rehearsed", expect),
        );
        if self.is_kernel(index) {
            body += &format!(
                "\nOK(urEventWait(1, &rehearsed));\nexpect_done(kernel_of_step{});",
                index + 1
            );
        }
        let body = (body + "\nOK(urEventRelease(rehearsed));").replace('\n', "\n  ");
        format!(
            "for (int i = 0; i < {}; i++) {{\n  ur_event_handle_t rehearsed;\n  {body}\n}}\nOK(urQueueFinish({queue}));\n{last}",
            command.rehearsals
        )
    }

    fn enqueue(&self, index: usize, command: &Command, event: &str, expect: &Expect) -> String {
        let (name, pointer) = (|it| self.0.name(it), |it| self.pointer(it));
        let (queue, blocking, after) = (
            name(command.queue),
            command.blocking,
            self.wait_list(&command.after),
        );
        let (order, is_buffer) = (format!("{after}, {event}"), |part: Part| {
            self.label(part.of).noun.is_buffer()
        });
        match command.work {
            Work::Write { part } | Work::Check { part } | Work::CheckIndirectly { part } => {
                let (kernel, seed) = match expect {
                    Expect::Bytes(runs) => match runs[0].content {
                        Content::Pattern { step, skip } => (
                            "check",
                            format!("SEED({}) + {} * WORD_STEP", step + 1, skip / 4),
                        ),
                        _ => unreachable!("a kernel checks one pattern"),
                    },
                    _ => ("fill", format!("SEED({})", index + 1)),
                };
                let (function, data) = match self.label(part.of).noun {
                    Noun::Image(width, height) => (
                        "on_image",
                        format!(
                            "{kernel}_image_kernel, {}, {width}, {height}",
                            name(part.of)
                        ),
                    ),
                    _ if is_buffer(part) => (
                        "on_buffer",
                        format!(
                            "{kernel}_kernel, {}, {}, {}",
                            name(part.of),
                            part.at,
                            part.len
                        ),
                    ),
                    _ if command.work == (Work::CheckIndirectly { part }) => (
                        "through_pointer",
                        format!("{}, {}", pointer(part), part.len),
                    ),
                    _ => (
                        "on_pointer",
                        format!("{kernel}_kernel, {}, {}", pointer(part), part.len),
                    ),
                };
                format!(
                    "kernel_of_step{} = launch_{function}({queue}, {data}, {seed}, {order});",
                    index + 1
                )
            }
            Work::Compare { part } => {
                let (of, len) = (name(part.of), part.len);
                let read = match self.label(part.of).noun {
                    Noun::Image(width, height) => format!(
                        "urEnqueueMemImageRead({queue}, {of}, true, ORIGIN(0, 0, 0), REGION({width}, {height}, 1), 0, 0, bytes, {order})"
                    ),
                    _ if is_buffer(part) => format!(
                        "urEnqueueMemBufferRead({queue}, {of}, true, {}, {len}, bytes, {order})",
                        part.at
                    ),
                    _ => format!(
                        "urEnqueueUSMMemcpy({queue}, true, bytes, {}, {len}, {order})",
                        pointer(part)
                    ),
                };
                format!(
                    "char *bytes = memset(malloc({len}), 0xA5, {len});\nOK({read});\n{}free(bytes);",
                    comparison("bytes", 0, expect)
                )
            }
            Work::Copy { to, from } => {
                let (target, source, len) = (name(to.of), name(from.of), to.len);
                match (is_buffer(to), is_buffer(from)) {
                    (false, false) => format!(
                        "OK(urEnqueueUSMMemcpy({queue}, {blocking}, {}, {}, {len}, {order}));",
                        pointer(to),
                        pointer(from)
                    ),
                    (false, true) => format!(
                        "OK(urEnqueueMemBufferRead({queue}, {source}, {blocking}, {}, {len}, {}, {order}));",
                        from.at,
                        pointer(to)
                    ),
                    (true, false) => format!(
                        "OK(urEnqueueMemBufferWrite({queue}, {target}, {blocking}, {}, {len}, {}, {order}));",
                        to.at,
                        pointer(from)
                    ),
                    (true, true) => format!(
                        "OK(urEnqueueMemBufferCopy({queue}, {source}, {target}, {}, {}, {len}, {order}));",
                        from.at, to.at
                    ),
                }
            }
            Work::CopyRows { to, from, block } => {
                let (call, arguments) = self.copy_rows(to, from, block, blocking);
                format!("OK(urEnqueue{call}({queue}, {arguments}, {order}));")
            }
            Work::Fill { part, width } => {
                let call = match is_buffer(part) {
                    true => format!(
                        "MemBufferFill({queue}, {}, value, {width}, {}, {}",
                        name(part.of),
                        part.at,
                        part.len
                    ),
                    false => format!(
                        "USMFill({queue}, {}, {width}, value, {}",
                        pointer(part),
                        part.len
                    ),
                };
                format!(
                    "char value[{width}];\nwrite_pattern(value, {width}, SEED({}));\nOK(urEnqueue{call}, {order}));\nwipe(value, {width});",
                    index + 1
                )
            }
            Work::MapBuffer { part, access, new } => {
                let flags = match access {
                    MapAccess::Read => "UR_MAP_FLAG_READ",
                    MapAccess::Write => "UR_MAP_FLAG_WRITE",
                    MapAccess::ReadWrite => "UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE",
                    MapAccess::Overwrite => "UR_MAP_FLAG_WRITE_INVALIDATE_REGION",
                };
                format!(
                    "OK(urEnqueueMemBufferMap({queue}, {}, {blocking}, {flags}, {}, {}, {order}, (void **)&{}));",
                    name(part.of),
                    part.at,
                    part.len,
                    name(new)
                )
            }
            Work::UnmapBuffer { of } => format!(
                "OK(urEnqueueMemUnmap({queue}, {}, {}, {order}));",
                name(self.0.buffer_of(of)),
                name(of)
            ),
            Work::Prefetch { part } => format!(
                "OK(urEnqueueUSMPrefetch({queue}, {}, {}, /* to the device */ 1, {order}));",
                pointer(part),
                part.len
            ),
            Work::Advise { part, advice } => format!(
                "OK(urEnqueueUSMAdvise({queue}, {}, {}, {}, {event}));",
                pointer(part),
                part.len,
                advice.flag().1
            ),
            Work::Allocate { len, new } => format!(
                "OK(urEnqueueUSMDeviceAllocExp({queue}, NULL, {len}, NULL, {after}, (void **)&{}, {event}));",
                name(new)
            ),
            Work::Free { of } => format!(
                "OK(urEnqueueUSMFreeExp({queue}, NULL, {}, {order}));",
                name(of)
            ),
            Work::Marker => format!("OK(urEnqueueEventsWait({queue}, {order}));"),
            Work::Barrier => format!("OK(urEnqueueEventsWaitWithBarrier({queue}, {order}));"),
            Work::Signal { of } => format!(
                "OK(urEnqueueEventsWaitWithBarrierExt({queue}, NULL, {after}, &{}));",
                name(of)
            ),
            Work::Gate => format!("close_yielding_gate({queue}, {event});"),
        }
    }

    /// The name of the call without `urEnqueue`, and its arguments between the queue and the wait list.
    fn copy_rows(
        &self,
        to: Rows,
        from: Rows,
        block: Block,
        blocking: bool,
    ) -> (&'static str, String) {
        let [target, source] = [to, from].map(|it| self.label(it.of).noun);
        let unit = if target.is_image() || source.is_image() {
            PIXEL
        } else {
            1
        };
        let region = format!(
            "REGION({}, {}, {})",
            block.width / unit,
            block.rows,
            block.slices
        );
        let [
            (into, into_origin, into_pitches, into_first),
            (out, out_origin, out_pitches, out_first),
        ] = [to, from].map(|side| {
            let [x, y, z] = side.origin(block);
            let pitches = format!("{}, {}", side.pitch, side.slice_pitch(block));
            (
                self.0.name(side.of),
                format!("ORIGIN({}, {y}, {z})", x / unit),
                pitches,
                self.pointer(side.of.part(side.at, 0)),
            )
        });
        match (
            target.is_image(),
            source.is_image(),
            target.is_buffer(),
            source.is_buffer(),
        ) {
            (true, true, ..) => (
                "MemImageCopy",
                format!("{out}, {into}, {out_origin}, {into_origin}, {region}"),
            ),
            (true, ..) => (
                "MemImageWrite",
                format!("{into}, {blocking}, {into_origin}, {region}, {out_pitches}, {out_first}"),
            ),
            (_, true, ..) => (
                "MemImageRead",
                format!("{out}, {blocking}, {out_origin}, {region}, {into_pitches}, {into_first}"),
            ),
            (.., true, true) => (
                "MemBufferCopyRect",
                format!(
                    "{out}, {into}, {out_origin}, {into_origin}, {region}, {out_pitches}, {into_pitches}"
                ),
            ),
            (.., true, _) => (
                "MemBufferWriteRect",
                format!(
                    "{into}, {blocking}, {into_origin}, {out_origin}, {region}, {into_pitches}, {out_pitches}, {out}"
                ),
            ),
            (.., true) => (
                "MemBufferReadRect",
                format!(
                    "{out}, {blocking}, {out_origin}, {into_origin}, {region}, {out_pitches}, {into_pitches}, {into}"
                ),
            ),
            _ => (
                "USMMemcpy2D",
                format!(
                    "{blocking}, {into_first}, {}, {out_first}, {}, {}, {}",
                    to.pitch, from.pitch, block.width, block.rows
                ),
            ),
        }
    }
}
