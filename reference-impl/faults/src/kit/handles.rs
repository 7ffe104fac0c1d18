//! What the three kinds of IPC handle have in common.

use std::hash::Hash;

use super::*;

/// A kind of thing that crosses between processes by Get, Put and Open.
pub trait Shared: 'static {
    /// The address of USM, or else the handle.
    type Object: Copy + Eq + Hash + Send + Sync;
    type Get: Call;
    type Put: Call;
    type Open: Makes<Made = Self::Object>;

    fn exported(call: Self::Get) -> Self::Object;
    /// Where Get stores the handle's address and size.
    fn outputs(call: Self::Get) -> (*mut *mut c_void, *mut usize);
    fn put_data(call: Self::Put) -> *const c_void;
    fn put_instead(call: Self::Put, data: *const c_void) -> Self::Put;
    fn bytes(call: Self::Open) -> (*const c_void, usize);
    fn open_instead(call: Self::Open, data: *const c_void, size: usize) -> Self::Open;
    /// A ledger that forgets an object when it is closed or released.
    fn ledger<V: Send>(layer: &mut Layer) -> Ledger<Self::Object, V>;
}

macro_rules! shared {
    ($(
        $kind:ident($object:ty), $ledger:expr,
        $get:ident { $exported:expr, $pp:ident, $psize:ident },
        $put:ident,
        $open:ident { $data:ident, $size:ident };
    )*) => {$(
        pub enum $kind {}

        impl Shared for $kind {
            type Object = $object;
            type Get = $get;
            type Put = $put;
            type Open = $open;

            fn exported(call: $get) -> $object {
                let exported: fn($get) -> $object = $exported;
                exported(call)
            }

            fn outputs(call: $get) -> (*mut *mut c_void, *mut usize) {
                (call.$pp, call.$psize)
            }

            fn put_data(call: $put) -> *const c_void {
                call.$data
            }

            fn put_instead(call: $put, data: *const c_void) -> $put {
                $put { $data: data as _, ..call }
            }

            fn bytes(call: $open) -> (*const c_void, usize) {
                (call.$data, call.$size)
            }

            fn open_instead(call: $open, data: *const c_void, size: usize) -> $open {
                $open { $data: data as _, $size: size, ..call }
            }



            fn ledger<V: Send>(layer: &mut Layer) -> Ledger<$object, V> {
                $ledger(layer)
            }
        }
    )*};
}

shared! {
    Event(ur_event_handle_t), Layer::ledger,
    urIPCGetEventHandleExp { |call| call.hEvent, ppIPCEventHandleData, pIPCEventHandleDataSizeRet },
    urIPCPutEventHandleExp,
    urIPCOpenEventHandleExp { pIPCEventHandleData, ipcEventHandleDataSize };

    PhysMem(ur_physical_mem_handle_t), Layer::ledger,
    urIPCGetPhysMemHandleExp {
        |call| call.hPhysMem, ppIPCPhysMemHandleData, pIPCPhysMemHandleDataSizeRet
    },
    urIPCPutPhysMemHandleExp,
    urIPCOpenPhysMemHandleExp { pIPCPhysMemHandleData, ipcPhysMemHandleDataSize };

    Usm(usize), usm_ledger,
    urIPCGetMemHandleExp { |call| call.pMem as usize, ppIPCMemHandleData, pIPCMemHandleDataSizeRet },
    urIPCPutMemHandleExp,
    urIPCOpenMemHandleExp { pIPCMemHandleData, ipcMemHandleDataSize };
}

fn usm_ledger<V: Send>(layer: &mut Layer) -> Ledger<usize, V> {
    let ledger = Ledger::new();
    layer.before(move |_, call: &mut urUSMFree| drop(ledger.take(call.pMem as usize)));
    layer.before(move |_, call: &mut urIPCCloseMemHandleExp| drop(ledger.take(call.pMem as usize)));
    ledger
}

/// The address by which Put names a handle.
pub fn address(handle: &[u8]) -> usize {
    handle.as_ptr() as usize
}

/// Who exported a handle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Origin {
    pub pid: u64,
    /// The exported object, as its own process knows it.
    pub object: u64,
}

impl Origin {
    pub fn is_here(self) -> bool {
        self.pid == u64::from(std::process::id())
    }

    pub fn is_alive(self) -> bool {
        // An unreaped process keeps its folder, but not the link to its program.
        std::fs::read_link(format!("/proc/{}/exe", self.pid)).is_ok()
    }

    /// The words that go before a handle. The last shows whether a case has forged the others.
    fn header(self) -> [u64; 3] {
        [self.pid, self.object, !(self.pid ^ self.object)]
    }
}

const HEADER: usize = size_of::<[u64; 3]>();

impl Layer {
    /// Calls `hook` after each Get, with the bytes of the new handle.
    pub fn after_get<S: Shared>(
        &mut self,
        hook: impl Fn(&dyn Api, S::Get, &mut [u8]) + Send + Sync + 'static,
    ) {
        self.after(move |ur, call: S::Get| {
            let (data, size) = S::outputs(call);
            // SAFETY: Get has just given out these bytes, and its caller has yet to see them.
            let bytes = unsafe { std::slice::from_raw_parts_mut((*data).cast(), *size) };
            hook(ur, call, bytes);
        });
    }

    /// Keeps the objects that Open has returned.
    pub fn opened<S: Shared>(&mut self) -> Ledger<S::Object> {
        let opened = S::ledger(self);
        self.made(move |_, _: S::Open, object| opened.add(*object));
        opened
    }

    /// Keeps the objects that Get has exported.
    pub fn exported<S: Shared>(&mut self) -> Ledger<S::Object> {
        let exported = S::ledger(self);
        self.after(move |_, call: S::Get| exported.add(S::exported(call)));
        exported
    }

    /// Calls `hook` after each Put, with the object that was exported, if that still lives.
    pub fn after_put<S: Shared>(
        &mut self,
        hook: impl Fn(&dyn Api, S::Put, S::Object) + Send + Sync + 'static,
    ) {
        let (alive, objects) = (self.exported::<S>(), Ledger::new());
        self.after_get::<S>(move |_, call, bytes| {
            _ = objects.set(address(bytes), S::exported(call))
        });
        self.after(move |ur, call: S::Put| {
            let object = objects.take(S::put_data(call) as usize);
            if let Some(object) = object.filter(|object| alive.has(*object)) {
                hook(ur, call, object);
            }
        });
    }

    /// Keeps the origin of each opened object. A handle's bytes are the library's secret, so the
    /// origin travels in a header that Get adds, and that Open takes off in the other process.
    pub fn origins<S: Shared>(&mut self) -> Ledger<S::Object, Origin> {
        let (origins, wrapped) = (S::ledger(self), Ledger::<usize, (usize, Vec<u8>)>::new());
        self.after_get::<S>(move |_, call, inner| {
            let pid = std::process::id().into();
            // SAFETY: every kind of object is a handle or an address, of 64 bits.
            let object = unsafe { std::mem::transmute_copy(&S::exported(call)) };
            let mut bytes = Origin { pid, object }
                .header()
                .map(u64::to_ne_bytes)
                .concat();
            bytes.extend(&*inner);
            let (data, size) = S::outputs(call);
            // SAFETY: Get has just stored its own answer there, and `bytes` lives until Put.
            unsafe { (*data, *size) = (bytes.as_mut_ptr().cast(), bytes.len()) };
            wrapped.set(address(&bytes), (address(inner), bytes));
        });
        self.instead(move |ur, call: S::Put| {
            let outer = S::put_data(call) as usize;
            let (inner, bytes) = wrapped.take(outer)?;
            // SAFETY: the caller's own call, with the handle that the library gave out.
            let result = unsafe { S::put_instead(call, inner as _).send(ur) };
            if result != SUCCESS {
                wrapped.set(outer, (inner, bytes));
            }
            Some(result)
        });
        self.instead(move |ur, call: S::Open| {
            let (data, size) = S::bytes(call);
            let size = size.checked_sub(HEADER).filter(|_| !data.is_null())?;
            // SAFETY: the caller gave at least this many bytes.
            let header @ [pid, object, _] = unsafe { data.cast::<[u64; 3]>().read_unaligned() };
            let origin = Origin { pid, object };
            if header != origin.header() {
                return Some(INVALID_VALUE);
            }
            // SAFETY: the caller's own call, with the rest of its bytes.
            let result = unsafe { S::open_instead(call, data.byte_add(HEADER), size).send(ur) };
            if result == SUCCESS {
                // SAFETY: Open has just stored the object.
                origins.set(unsafe { *call.output() }, origin);
            }
            Some(result)
        });
        origins
    }
}
