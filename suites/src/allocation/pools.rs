//! Pools that the application creates.

use super::rules::*;
use crate::prelude::*;

/// USM from a pool is of the kind that was asked for, and kernels and copies use it.
#[case(rule = POOL_SERVES, needs = [UsmPools, Kernels])]
fn serves_usm(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    let (memory, pattern) = (gpu.usm_pool(0)?.usm(kind, Size::SMALL)?, gpu.pattern());
    let unpooled = gpu.usm(kind, Size::SMALL)?;

    expect_eq!(
        gpu.usm_type(memory.pointer())?,
        gpu.usm_type(unpooled.pointer())?,
        "the type"
    );
    gpu.kernel_writes(&memory, pattern)?;
    gpu.copy_sees(&memory, pattern)
}

/// Of two pools, each allocation names its own.
#[case(rule = POOL_SERVES, needs = [UsmPools])]
fn allocation_names_its_pool(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    for pool in &[gpu.usm_pool(0)?, gpu.usm_pool(0)?] {
        let memory = pool.usm(kind, Size::PAGE)?;
        expect_eq!(gpu.pool_of(memory.base())?, pool.handle(), "the pool");
    }
    Ok(())
}

/// Two allocations that would fit in one page lie in two, if they are from two pools.
#[case(rule = POOLS_ARE_ISOLATED, needs = [UsmPools])]
fn two_pools_share_no_page(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    let small = || gpu.usm_pool(0)?.usm(kind, Size(64));
    let (first, second) = (small()?, small()?);

    expect!(
        in_other_pages(first.pointer(), second.pointer()),
        "allocations from two pools lie in one page"
    );
    Ok(())
}

/// A new pool's first allocation can only be from a new block, whatever was freed before it.
#[case(rule = POOL_ZEROES, needs = [UsmPools])]
fn first_allocation_is_zeroed(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    gpu.copy_writes(&gpu.usm_pool(0)?.usm(kind, Size::SMALL)?, gpu.pattern())?;

    let pool = gpu.usm_pool(UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK)?;
    let memory = pool.untouched_usm(kind, Size::SMALL)?;

    let found = gpu.download(&memory)?;
    let others = found.iter().filter(|&&byte| byte != 0).count();
    expect!(
        first_difference(&found, &vec![0; found.len()]).is_none(),
        "the number of bytes that are not zero is {others}; expected 0"
    );
    Ok(())
}

/// A pool names its context, and a second reference is counted until it is given up.
#[case(rule = POOL_INFO, needs = [UsmPools])]
fn describes_itself(gpu: &Device) -> Outcome {
    let pool = gpu.usm_pool(0)?;
    expect_eq!(pool.context()?, gpu.context());
    expect_eq!(pool.ref_count()?, 1);

    let second = pool.retain()?;
    expect_eq!(pool.ref_count()?, 2);

    drop(second);
    expect_eq!(pool.ref_count()?, 1);
    Ok(())
}

/// A pool takes no flag that UR does not define.
#[case(rule = POOL_FLAGS, needs = [UsmPools], validation)]
fn with_an_unknown_flag(gpu: &Device) -> Outcome {
    expect_each_refused(UR_USM_POOL_FLAGS_MASK, |flag| gpu.usm_pool(flag))?;
    gpu.usm_pool(0).map(drop)
}

/// A pool that is released gives back all that it took.
#[case(rule = NO_LEAK, needs = [UsmPools, DeviceUsm])]
fn pools_leak_nothing(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.usm_pool(0)?.usm(UsmKind::Device, Size::PAGE).map(drop)
    })
}
