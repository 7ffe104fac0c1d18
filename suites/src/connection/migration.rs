//! Direct copies, between every two endpoints that claim at least MIGRATABLE.

use super::objects;
use super::rules::*;
use crate::prelude::*;

fn migratable(gpu: &Device, kind: MemoryKind) -> Outcome<Vec<Pair>> {
    gpu.pairs_claiming(kind, |class| class >= Class::Migratable)
}

/// The target's most distant migratable pair, for cases that take too long to run on every pair.
fn farthest(gpu: &Device, kind: MemoryKind) -> Outcome<Vec<Pair>> {
    let distance = |pair: &Pair| {
        (
            pair.from.address() != pair.to.address(),
            !pair.in_one_context(),
        )
    };
    Ok(migratable(gpu, kind)?
        .into_iter()
        .max_by_key(distance)
        .into_iter()
        .collect())
}

/// A source that holds `pattern` on the first endpoint, and a poisoned target on the second.
#[track_caller]
fn source_and_target(
    pair: &Pair,
    kind: MemoryKind,
    size: Size,
    pattern: Pattern,
) -> Outcome<(Object, Object)> {
    let (source, target) = objects(pair, kind, size)?;
    source.written_on(&pair.from, pattern)?;
    Ok((source, target))
}

/// A copy between endpoints also works on the queue of the source's endpoint.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn runs_on_the_sources_queue(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&migratable(gpu, kind)?, |pair| {
        let pattern = gpu.pattern();
        let (source, target) = source_and_target(pair, kind, Size::PAGE, pattern)?;

        source.copy_to(&target, &pair.from.queue(), &[])?.wait()?;

        target.seen_on(&pair.to, pattern)
    })
}

/// Every size tier arrives whole.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn moves_every_size(
    gpu: &Device,
    #[each(MemoryKind::LINEAR)] kind: MemoryKind,
    #[each(Size::TIERS)] size: Size,
) -> Outcome {
    Pair::each(&farthest(gpu, kind)?, |pair| {
        pair.to.require(&size.needs())?;
        let pattern = gpu.pattern();
        let (source, target) = source_and_target(pair, kind, size, pattern)?;

        pair.transfer(Class::Migratable, &source, &target)?;

        target.seen_on(&pair.to, pattern)?;
        pair.to.guards_intact(&target.bytes()?)
    })
}

/// An odd number of bytes goes from one odd offset to another, and its neighbours stay as they were.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn moves_a_part(gpu: &Device, #[each(MemoryKind::LINEAR)] kind: MemoryKind) -> Outcome {
    const LEN: usize = 1001;
    Pair::each(&migratable(gpu, kind)?, |pair| {
        let pattern = gpu.pattern();
        let (source, target) = objects(pair, kind, Size::PAGE)?;
        let from = source.bytes()?.slice(7, LEN);
        let to = target.bytes()?.slice(2001, LEN + 2 * 64).inside_guards(64);
        pair.from.copy_writes(&from, pattern)?;
        pair.to.poison(&to)?;

        pair.to.queue().copy(&to, &from, &[])?.wait()?;

        pair.to.copy_sees(&to, pattern)?;
        pair.to.guards_intact(&to)
    })
}

/// A migration is a copy. The source keeps its data, and rewriting or releasing the source
/// afterwards does not affect the target.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn leaves_two_objects(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&migratable(gpu, kind)?, |pair| {
        let (copied, later) = (gpu.pattern(), gpu.pattern());
        let (source, target) = source_and_target(pair, kind, Size::PAGE, copied)?;
        pair.transfer(Class::Migratable, &source, &target)?;

        source.seen_on(&pair.from, copied)?;
        source.written_on(&pair.from, later)?;
        source.release()?;

        target.seen_on(&pair.to, copied)
    })
}

/// The same two objects migrate again and again, and each time the latest data arrives.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn moves_each_rewrite(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&farthest(gpu, kind)?, |pair| {
        let (source, target) = objects(pair, kind, Size::SMALL)?;
        rounds(4, || {
            let pattern = gpu.pattern();
            source.written_on(&pair.from, pattern)?;
            pair.transfer(Class::Migratable, &source, &target)?;
            target.seen_on(&pair.to, pattern)
        })
    })
}

/// Images arrive whole whatever their rows' padding: one pixel, one row, one column, odd and even.
#[case(rule = CLAIM_HOLDS, needs = [Kernels])]
fn moves_every_shape(
    gpu: &Device,
    #[each([Shape(1, 1), Shape(1000, 1), Shape(1, 300), Shape(37, 19), Shape(256, 256)])]
    shape: Shape,
) -> Outcome {
    Pair::each(&farthest(gpu, MemoryKind::Image)?, |pair| {
        let pattern = gpu.pattern();
        let source = Object::Image(pair.from.hinted_image(shape)?);
        let target = Object::Image(pair.to.hinted_image(shape)?);
        source.written_on(&pair.from, pattern)?;

        pair.transfer(Class::Migratable, &source, &target)?;

        target.seen_on(&pair.to, pattern)?;
        target.read_on(&pair.to, pattern)
    })
}

/// A rectangle goes from the middle of one image to another place in an image of another width,
/// and the pixels around it stay as they were.
#[case(rule = CLAIM_HOLDS, needs = [Kernels, Images])]
fn moves_a_region(gpu: &Device) -> Outcome {
    let (wide, narrow, region) = (Shape(37, 19), Shape(29, 9), Shape(23, 3));
    let (from, to) = ((5, 11), (2, 4));
    let row = |Shape(width, _), (x, y): (u32, u32), down: u32| {
        let start = Shape((y + down) * width + x, 1).bytes();
        start..start + Shape(region.0, 1).bytes()
    };
    Pair::each(&migratable(gpu, MemoryKind::Image)?, |pair| {
        let (source, target) = (pair.from.hinted_image(wide)?, pair.to.hinted_image(narrow)?);
        let (mut pixels, mut expected) = (vec![0; wide.bytes()], vec![POISON; narrow.bytes()]);
        gpu.pattern().fill(&mut pixels);
        pair.from.upload_image(&source, &pixels)?;

        pair.to
            .queue()
            .copy_image((&target, to), (&source, from), region, &[])?
            .wait()?;

        for down in 0..region.1 {
            expected[row(narrow, to, down)].copy_from_slice(&pixels[row(wide, from, down)]);
        }
        let found = pair.to.download_image(&target)?;
        let wrong = found
            .iter()
            .zip(&expected)
            .filter(|(found, expected)| found != expected)
            .count();
        expect!(
            first_difference(&found, &expected).is_none(),
            "{wrong} of the target's {} bytes differ",
            found.len()
        );
        Ok(())
    })
}

/// A gate holds the kernel that writes the source, and only the wait list makes the copy wait for
/// it. Events do not cross contexts, so a copy between two contexts runs on the source's side.
#[case(rule = MIGRATION_ORDER, needs = [Gate])]
fn honours_its_wait_list(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&migratable(gpu, kind)?, |pair| {
        let (old, new) = (gpu.pattern(), gpu.pattern());
        let (source, target) = source_and_target(pair, kind, Size::PAGE, old)?;
        let writer = pair.from.new_queue()?;
        let copier = if pair.in_one_context() {
            &pair.to
        } else {
            &pair.from
        };

        let gate = writer.gate()?;
        let write = source.start_write(&writer, new, &[])?;
        let copied =
            gate.open_after(|| source.copy_to(&target, &copier.queue(), &[write.event()]))?;

        copied.wait()?;
        target.seen_on(&pair.to, new)?;
        write.finish()
    })
}

/// A gate holds the copy, and only its event orders the kernel that reads the target.
#[case(rule = MIGRATION_ORDER, needs = [Gate])]
fn orders_the_reader(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    let mut pairs = migratable(gpu, kind)?;
    pairs.retain(Pair::in_one_context);
    Pair::each(&pairs, |pair| {
        let (old, new) = (gpu.pattern(), gpu.pattern());
        let (source, target) = source_and_target(pair, kind, Size::PAGE, new)?;
        target.written_on(&pair.to, old)?;
        let copier = pair.from.new_queue()?;

        let check = copier.gate()?.open_after(|| {
            let copied = source.copy_to(&target, &copier, &[])?;
            target.start_check(&pair.to.queue(), new, &[&copied])
        })?;

        check.finish()
    })
}

/// Making two objects, migrating between them and releasing them, over and over, leaks nothing.
#[case(rule = NO_LEAK, needs = [Kernels])]
fn cycles_leak_nothing(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&farthest(gpu, kind)?, |pair| {
        expect_no_leak(&[gpu], 32, || {
            let (source, target) = objects(pair, kind, Size::PAGE)?;
            pair.transfer(Class::Migratable, &source, &target)
        })
    })
}
