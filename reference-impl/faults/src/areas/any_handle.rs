//! Mistakes that can be made with any kind of IPC handle.

use crate::kit::*;

/// Open fails for every handle whose origin `refused` picks.
pub fn refuses_origin<S: Shared>(
    layer: &mut Layer,
    refused: impl Fn(Origin) -> bool + Send + Sync + 'static,
) {
    let origins = layer.origins::<S>();
    layer.on(move |ur, call: S::Open| {
        // SAFETY: the caller's own call, which has stored the object once it succeeds.
        let object = unsafe {
            attempt!(call.send(ur));
            *call.output()
        };
        match origins.get(object) {
            Some(origin) if refused(origin) => INVALID_VALUE,
            _ => SUCCESS,
        }
    });
}

/// Open takes a handle that is too long, and reads what it needs from the front.
pub fn accepts_longer_handle<S: Shared>(layer: &mut Layer) {
    layer.amend(|ur, call: S::Open, result| {
        let (data, size) = S::bytes(call);
        let mut shorter = (1..size)
            .rev()
            .map(|size| S::open_instead(call, data, size));
        // SAFETY: the caller's own call, with fewer of its bytes.
        let opens = |call: S::Open| unsafe { call.send(ur) } == SUCCESS;
        if result == INVALID_VALUE && shorter.any(opens) {
            SUCCESS
        } else {
            result
        }
    });
}

/// Open works `times` times for the same bytes, and then fails.
pub fn wears_out<S: Shared>(layer: &mut Layer, times: usize) {
    let (latest, opens) = (Ledger::new(), Ledger::new());
    layer.amend(move |_, call: S::Open, result| {
        attempt!(result);
        let (data, size) = S::bytes(call);
        // SAFETY: Open has just read them.
        let bytes = unsafe { list(data.cast::<u8>(), size as u32) }.to_vec();
        if latest.set((), bytes.clone()) != Some(bytes) {
            opens.take(());
        }
        if opens.count(()) > times {
            OUT_OF_RESOURCES
        } else {
            SUCCESS
        }
    });
}

/// An object can be exported `times` times in its life.
pub fn exports_only<S: Shared>(layer: &mut Layer, times: usize) {
    let exports = S::ledger(layer);
    layer.answer(OUT_OF_RESOURCES, move |_, call: S::Get| {
        exports.count(S::exported(call)) > times
    });
}

/// Get, Put and Open share state with no lock, and crash when two threads meet in it.
pub fn races<S: Shared>(layer: &mut Layer) {
    let state = Unlocked::new();
    layer.before(move |_, _: &mut S::Get| state.touch(segfault));
    layer.before(move |_, _: &mut S::Put| state.touch(segfault));
    layer.before(move |_, _: &mut S::Open| state.touch(segfault));
}

/// Get writes through its output pointers without looking at them.
pub fn get_trusts_outputs<S: Shared>(layer: &mut Layer) {
    layer.before(|_, call: &mut S::Get| {
        let (data, size) = S::outputs(*call);
        if data.is_null() || size.is_null() {
            segfault();
        }
    });
}

/// Put takes a null pointer as `free` does.
pub fn put_accepts_null<S: Shared>(layer: &mut Layer) {
    layer.answer(SUCCESS, |_, call: S::Put| S::put_data(call).is_null());
}

/// Open reports a null handle as a null pointer.
pub fn open_confuses_nulls<S: Shared>(layer: &mut Layer) {
    layer.misreport::<S::Open>(INVALID_NULL_HANDLE, INVALID_NULL_POINTER);
}

/// Put frees nothing, so its handle goes on opening.
pub fn put_does_nothing<S: Shared>(layer: &mut Layer) {
    layer.answer(SUCCESS, |_, call: S::Put| !S::put_data(call).is_null());
}

/// Get gives out the bytes of another live handle. The two objects have the same `size`, so that
/// no kernel runs off the end.
pub fn get_returns_cached_handle<S: Shared>(
    layer: &mut Layer,
    size: fn(&dyn Api, S::Get) -> usize,
) {
    let live = Ledger::<usize, (usize, Vec<u8>)>::new();
    layer.after_get::<S>(move |ur, call, bytes| {
        let size = size(ur, call);
        let other = live.find(|_, (its, other)| *its == size && other.len() == bytes.len());
        live.set(address(bytes), (size, bytes.to_vec()));
        if let Some((_, (_, other))) = other {
            bytes.copy_from_slice(&other);
        }
    });
    layer.before(move |_, call: &mut S::Put| {
        let data = S::put_data(*call);
        if let Some((_, own)) = live.take(data as usize) {
            // SAFETY: these are the bytes that Get gave out, and they have this size.
            unsafe { data.cast_mut().copy_from(own.as_ptr().cast(), own.len()) };
        }
    });
}

/// An Open that fails leaks the descriptor that it had duplicated.
pub fn failure_leaks<S: Shared>(layer: &mut Layer) {
    layer.amend(|_, _: S::Open, result| {
        if result != SUCCESS {
            leak_descriptor();
        }
        result
    });
}

/// Bytes that name nothing open whatever was opened last, as a reused descriptor number would.
pub fn stale_opens_successor<S: Shared>(layer: &mut Layer) {
    let latest = Ledger::<(), Vec<u8>>::new();
    // SAFETY: Open has just read the caller's bytes, and the others outlive the call.
    layer.amend(move |ur, call: S::Open, result| unsafe {
        let (data, size) = S::bytes(call);
        if result == SUCCESS {
            latest.set((), list(data.cast(), size as u32).to_vec());
        }
        match latest.get(()).filter(|bytes| bytes.len() == size) {
            Some(bytes) if result == INVALID_VALUE => {
                S::open_instead(call, bytes.as_ptr().cast(), size).send(ur)
            }
            _ => result,
        }
    });
}

/// All the handles of an object share one descriptor, which the first Put closes.
pub fn put_ends_every_handle<S: Shared>(layer: &mut Layer) {
    let (objects, ended) = (Ledger::new(), Ledger::new());
    layer.after_get::<S>(move |_, call, bytes| _ = objects.set(address(bytes), S::exported(call)));
    layer.after(move |ur, call: S::Put| {
        let object = objects.take(S::put_data(call) as usize);
        while let Some((other, _)) = objects.find(|_, its| Some(*its) == object) {
            objects.take(other);
            ended.add(other);
            // SAFETY: that handle is live.
            unsafe { S::put_instead(call, other as _).send(ur) };
        }
    });
    layer.answer(SUCCESS, move |_, call: S::Put| {
        ended.take(S::put_data(call) as usize).is_some()
    });
}

/// Get fails while `most` handles are out.
pub fn holds_only<S: Shared>(layer: &mut Layer, most: usize) {
    let live = Ledger::new();
    layer.after_get::<S>(move |_, _, bytes| live.add(address(bytes)));
    layer.after(move |_, call: S::Put| _ = live.take(S::put_data(call) as usize));
    layer.answer(OUT_OF_RESOURCES, move |_, _: S::Get| live.len() >= most);
}
