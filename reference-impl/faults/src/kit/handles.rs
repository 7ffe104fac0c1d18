//! What the three kinds of IPC handle have in common.

use std::hash::Hash;

use super::*;

/// A kind of thing that crosses between processes by Get, Put and Open.
pub trait Shared: 'static {
    /// The address of USM, or else the handle.
    type Object: Copy + Eq + Hash + Send + Sync;
    type Get: Call;
    type Put: Call;
    type Open: Call;

    fn exported(call: Self::Get) -> Self::Object;
    /// Where Get stores the handle's address and size.
    fn outputs(call: Self::Get) -> (*mut *mut c_void, *mut usize);
    fn put_data(call: Self::Put) -> *const c_void;
    fn put_instead(call: Self::Put, data: *const c_void) -> Self::Put;
    fn bytes(call: Self::Open) -> (*const c_void, usize);
    fn open_instead(call: Self::Open, data: *const c_void, size: usize) -> Self::Open;
    /// Where Open stores the object.
    fn opened(call: Self::Open) -> *mut Self::Object;
    /// A ledger that forgets an object when it is closed or released.
    fn ledger<V: Send>(layer: &mut Layer) -> Ledger<Self::Object, V>;
}

macro_rules! shared {
    ($(
        $kind:ident($object:ty), $ledger:expr,
        $get:ident { $exported:expr, $pp:ident, $psize:ident },
        $put:ident,
        $open:ident { $data:ident, $size:ident, $opened:ident };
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

            fn opened(call: $open) -> *mut $object {
                call.$opened.cast()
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
    urIPCOpenEventHandleExp { pIPCEventHandleData, ipcEventHandleDataSize, phEvent };

    PhysMem(ur_physical_mem_handle_t), Layer::ledger,
    urIPCGetPhysMemHandleExp {
        |call| call.hPhysMem, ppIPCPhysMemHandleData, pIPCPhysMemHandleDataSizeRet
    },
    urIPCPutPhysMemHandleExp,
    urIPCOpenPhysMemHandleExp { pIPCPhysMemHandleData, ipcPhysMemHandleDataSize, phPhysMem };

    Usm(usize), usm_ledger,
    urIPCGetMemHandleExp { |call| call.pMem as usize, ppIPCMemHandleData, pIPCMemHandleDataSizeRet },
    urIPCPutMemHandleExp,
    urIPCOpenMemHandleExp { pIPCMemHandleData, ipcMemHandleDataSize, ppMem };
}

fn usm_ledger<V: Send>(layer: &mut Layer) -> Ledger<usize, V> {
    let ledger = Ledger::new();
    layer.before(move |_, call: &mut urUSMFree| drop(ledger.take(call.pMem as usize)));
    layer.before(move |_, call: &mut urIPCCloseMemHandleExp| drop(ledger.take(call.pMem as usize)));
    ledger
}

/// The bytes that a Get gave out.
///
/// # Safety
/// The call has just succeeded.
pub unsafe fn handle_bytes<'a, S: Shared>(call: S::Get) -> &'a [u8] {
    let (data, size) = S::outputs(call);
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts((*data).cast(), *size) }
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
    /// Keeps the objects that Open has returned.
    pub fn opened<S: Shared>(&mut self) -> Ledger<S::Object> {
        let opened = S::ledger(self);
        // SAFETY: Open has just stored it.
        self.after(move |_, call: S::Open| opened.add(unsafe { *S::opened(call) }));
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
        self.after(move |_, call: S::Get| {
            // SAFETY: Get has just succeeded.
            let data = unsafe { handle_bytes::<S>(call) }.as_ptr();
            objects.set(data as usize, S::exported(call));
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
        // SAFETY: these read and write only what UR's contract lets Get, Put and Open.
        unsafe {
            self.after(move |_, call: S::Get| {
                let origin = Origin {
                    pid: std::process::id().into(),
                    object: std::mem::transmute_copy(&S::exported(call)),
                };
                let mut bytes = origin.header().map(u64::to_ne_bytes).concat();
                bytes.extend(handle_bytes::<S>(call));
                let (data, size) = S::outputs(call);
                let inner = data.replace(bytes.as_mut_ptr().cast());
                *size = bytes.len();
                wrapped.set(*data as usize, (inner as usize, bytes));
            });
            self.before(move |_, call: &mut S::Put| {
                if let Some((inner, _)) = wrapped.take(S::put_data(*call) as usize) {
                    *call = S::put_instead(*call, inner as _);
                }
            });
            self.on(move |ur, call: S::Open| {
                let (data, size) = S::bytes(call);
                if data.is_null() || size < HEADER {
                    return call.send(ur);
                }
                let header @ [pid, object, _] = data.cast::<[u64; 3]>().read_unaligned();
                let origin = Origin { pid, object };
                if header != origin.header() {
                    return UR_RESULT_ERROR_INVALID_VALUE;
                }
                attempt!(S::open_instead(call, data.byte_add(HEADER), size - HEADER).send(ur));
                origins.set(*S::opened(call), origin);
                SUCCESS
            });
        }
        origins
    }
}
