//! Opening another process's memory. Each sample opens a new allocation, so no cache of opened
//! handles can answer.

use memcts_fixtures::{Device, Outcome};

use crate::sample::{Sampler, timed};

pub(crate) fn device_usm(gpu: &Device, sampler: &mut Sampler) -> Outcome {
    let exporter = gpu.peer()?;
    for size in sampler.sizes() {
        sampler.point(Some(size), || {
            let pattern = gpu.pattern();
            let shared = exporter.share_usm(size, pattern)?;
            let (opened, time) = timed(|| gpu.open_usm(&shared.export, size))?;
            gpu.kernel_sees(&opened, pattern)?;
            opened.release().map(|()| time)
        })?;
    }
    Ok(())
}

/// Where the clock stops when physical memory is opened.
#[derive(Clone, Copy)]
pub(crate) enum Until {
    Opened,
    Mapped,
}

pub(crate) fn physical_memory(gpu: &Device, sampler: &mut Sampler, until: Until) -> Outcome {
    let exporter = gpu.peer()?;
    let sizes = sampler.sizes().into_iter().map(|size| gpu.round_up(size));
    let mut sizes = sizes.collect::<Outcome<Vec<_>>>()?;
    sizes.dedup();
    for size in sizes {
        sampler.point(Some(size), || {
            let pattern = gpu.pattern();
            let shared = exporter.share_phys_mem(size, pattern)?;
            let (opened, to_open) = timed(|| gpu.open_phys_mem(&shared.export))?;
            let (mapping, to_map) = timed(|| opened.map())?;
            gpu.kernel_sees(&mapping, pattern)?;
            Ok(match until {
                Until::Opened => to_open,
                Until::Mapped => to_open + to_map,
            })
        })?;
    }
    Ok(())
}
