// Generated from wrapper.h and the headers of ROCm 6.3.3 by `cargo xtask generate`. Do not edit.
// The headers are Copyright (c) Advanced Micro Devices, Inc.; see LICENSE-NCSA.

#[repr(C)]
#[derive(Copy, Clone, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct __BindgenBitfieldUnit<Storage> {
    storage: Storage,
}
impl<Storage> __BindgenBitfieldUnit<Storage> {
    #[inline]
    pub const fn new(storage: Storage) -> Self {
        Self { storage }
    }
}
impl<Storage> __BindgenBitfieldUnit<Storage>
where
    Storage: AsRef<[u8]> + AsMut<[u8]>,
{
    #[inline]
    fn extract_bit(byte: u8, index: usize) -> bool {
        let bit_index = if cfg!(target_endian = "big") {
            7 - (index % 8)
        } else {
            index % 8
        };
        let mask = 1 << bit_index;
        byte & mask == mask
    }
    #[inline]
    pub fn get_bit(&self, index: usize) -> bool {
        debug_assert!(index / 8 < self.storage.as_ref().len());
        let byte_index = index / 8;
        let byte = self.storage.as_ref()[byte_index];
        Self::extract_bit(byte, index)
    }
    #[inline]
    pub unsafe fn raw_get_bit(this: *const Self, index: usize) -> bool {
        debug_assert!(index / 8 < core::mem::size_of::<Storage>());
        let byte_index = index / 8;
        let byte = unsafe {
            *(core::ptr::addr_of!((*this).storage) as *const u8).offset(byte_index as isize)
        };
        Self::extract_bit(byte, index)
    }
    #[inline]
    fn change_bit(byte: u8, index: usize, val: bool) -> u8 {
        let bit_index = if cfg!(target_endian = "big") {
            7 - (index % 8)
        } else {
            index % 8
        };
        let mask = 1 << bit_index;
        if val {
            byte | mask
        } else {
            byte & !mask
        }
    }
    #[inline]
    pub fn set_bit(&mut self, index: usize, val: bool) {
        debug_assert!(index / 8 < self.storage.as_ref().len());
        let byte_index = index / 8;
        let byte = &mut self.storage.as_mut()[byte_index];
        *byte = Self::change_bit(*byte, index, val);
    }
    #[inline]
    pub unsafe fn raw_set_bit(this: *mut Self, index: usize, val: bool) {
        debug_assert!(index / 8 < core::mem::size_of::<Storage>());
        let byte_index = index / 8;
        let byte = unsafe {
            (core::ptr::addr_of_mut!((*this).storage) as *mut u8).offset(byte_index as isize)
        };
        unsafe { *byte = Self::change_bit(*byte, index, val) };
    }
    #[inline]
    pub fn get(&self, bit_offset: usize, bit_width: u8) -> u64 {
        debug_assert!(bit_width <= 64);
        debug_assert!(bit_offset / 8 < self.storage.as_ref().len());
        debug_assert!((bit_offset + (bit_width as usize) + 7) / 8 <= self.storage.as_ref().len());
        if bit_width == 0 {
            return 0;
        }
        let mut val = 0u64;
        let storage = self.storage.as_ref();
        let start_byte = bit_offset / 8;
        let bit_shift = bit_offset % 8;
        let bytes_needed = (bit_width as usize + bit_shift + 7) / 8;
        if cfg!(target_endian = "big") {
            for i in 0..bytes_needed {
                val |= (storage[start_byte + i].reverse_bits() as u64) << (i * 8);
            }
        } else {
            for i in 0..bytes_needed {
                val |= (storage[start_byte + i] as u64) << (i * 8);
            }
        }
        val >>= bit_shift;
        if bit_width < 64 {
            val &= (1u64 << bit_width) - 1;
        }
        if cfg!(target_endian = "big") {
            val = val.reverse_bits() >> (64 - bit_width as usize);
        }
        val
    }
    #[inline]
    pub unsafe fn raw_get(this: *const Self, bit_offset: usize, bit_width: u8) -> u64 {
        debug_assert!(bit_width <= 64);
        debug_assert!(bit_offset / 8 < core::mem::size_of::<Storage>());
        debug_assert!(
            (bit_offset + (bit_width as usize) + 7) / 8 <= core::mem::size_of::<Storage>()
        );
        if bit_width == 0 {
            return 0;
        }
        let mut val = 0u64;
        let start_byte = bit_offset / 8;
        let bit_shift = bit_offset % 8;
        let bytes_needed = (bit_width as usize + bit_shift + 7) / 8;
        let storage_ptr = unsafe { core::ptr::addr_of!((*this).storage) as *const u8 };
        if cfg!(target_endian = "big") {
            for i in 0..bytes_needed {
                let byte = unsafe { *storage_ptr.add(start_byte + i) };
                val |= (byte.reverse_bits() as u64) << (i * 8);
            }
        } else {
            for i in 0..bytes_needed {
                let byte = unsafe { *storage_ptr.add(start_byte + i) };
                val |= (byte as u64) << (i * 8);
            }
        }
        val >>= bit_shift;
        if bit_width < 64 {
            val &= (1u64 << bit_width) - 1;
        }
        if cfg!(target_endian = "big") {
            val = val.reverse_bits() >> (64 - bit_width as usize);
        }
        val
    }
    #[inline]
    pub fn set(&mut self, bit_offset: usize, bit_width: u8, val: u64) {
        debug_assert!(bit_width <= 64);
        debug_assert!(bit_offset / 8 < self.storage.as_ref().len());
        debug_assert!((bit_offset + (bit_width as usize) + 7) / 8 <= self.storage.as_ref().len());
        if bit_width == 0 {
            return;
        }
        let mut val = val;
        if bit_width < 64 {
            val &= (1u64 << bit_width) - 1;
        }
        if cfg!(target_endian = "big") {
            val = val.reverse_bits() >> (64 - bit_width as usize);
        }
        let storage = self.storage.as_mut();
        let start_byte = bit_offset / 8;
        let bit_shift = bit_offset % 8;
        let bytes_needed = (bit_width as usize + bit_shift + 7) / 8;
        val <<= bit_shift;
        let field_mask = if bit_width as usize + bit_shift >= 64 {
            !0u64 << bit_shift
        } else {
            ((1u64 << bit_width) - 1) << bit_shift
        };
        for i in 0..bytes_needed {
            let byte_val = (val >> (i * 8)) as u8;
            let byte_mask = (field_mask >> (i * 8)) as u8;
            if cfg!(target_endian = "big") {
                let byte = storage[start_byte + i].reverse_bits();
                let new_byte = (byte & !byte_mask) | (byte_val & byte_mask);
                storage[start_byte + i] = new_byte.reverse_bits();
            } else {
                storage[start_byte + i] =
                    (storage[start_byte + i] & !byte_mask) | (byte_val & byte_mask);
            }
        }
    }
    #[inline]
    pub unsafe fn raw_set(this: *mut Self, bit_offset: usize, bit_width: u8, val: u64) {
        debug_assert!(bit_width <= 64);
        debug_assert!(bit_offset / 8 < core::mem::size_of::<Storage>());
        debug_assert!(
            (bit_offset + (bit_width as usize) + 7) / 8 <= core::mem::size_of::<Storage>()
        );
        if bit_width == 0 {
            return;
        }
        let mut val = val;
        if bit_width < 64 {
            val &= (1u64 << bit_width) - 1;
        }
        if cfg!(target_endian = "big") {
            val = val.reverse_bits() >> (64 - bit_width as usize);
        }
        let start_byte = bit_offset / 8;
        let bit_shift = bit_offset % 8;
        let bytes_needed = (bit_width as usize + bit_shift + 7) / 8;
        val <<= bit_shift;
        let field_mask = if bit_width as usize + bit_shift >= 64 {
            !0u64 << bit_shift
        } else {
            ((1u64 << bit_width) - 1) << bit_shift
        };
        let storage_ptr = unsafe { core::ptr::addr_of_mut!((*this).storage) as *mut u8 };
        for i in 0..bytes_needed {
            let byte_val = (val >> (i * 8)) as u8;
            let byte_mask = (field_mask >> (i * 8)) as u8;
            let byte_ptr = unsafe { storage_ptr.add(start_byte + i) };
            if cfg!(target_endian = "big") {
                let byte = unsafe { (*byte_ptr).reverse_bits() };
                let new_byte = (byte & !byte_mask) | (byte_val & byte_mask);
                unsafe { *byte_ptr = new_byte.reverse_bits() };
            } else {
                unsafe { *byte_ptr = (*byte_ptr & !byte_mask) | (byte_val & byte_mask) };
            }
        }
    }
}
#[doc = " Const-generic methods for efficient bitfield access when offset and width"]
#[doc = " are known at compile time."]
impl<const N: usize> __BindgenBitfieldUnit<[u8; N]> {
    #[doc = " Get a field using const generics for compile-time optimization."]
    #[doc = " Uses native word size operations when the field fits in usize."]
    #[inline]
    pub const fn get_const<const BIT_OFFSET: usize, const BIT_WIDTH: u8>(&self) -> u64 {
        debug_assert!(BIT_WIDTH <= 64);
        debug_assert!(BIT_OFFSET / 8 < N);
        debug_assert!((BIT_OFFSET + (BIT_WIDTH as usize) + 7) / 8 <= N);
        if BIT_WIDTH == 0 {
            return 0;
        }
        let start_byte = BIT_OFFSET / 8;
        let bit_shift = BIT_OFFSET % 8;
        let bytes_needed = (BIT_WIDTH as usize + bit_shift + 7) / 8;
        if BIT_WIDTH as usize + bit_shift <= usize::BITS as usize {
            let mut val = 0usize;
            if cfg!(target_endian = "big") {
                let mut i = 0;
                while i < bytes_needed {
                    val |= (self.storage[start_byte + i].reverse_bits() as usize) << (i * 8);
                    i += 1;
                }
            } else {
                let mut i = 0;
                while i < bytes_needed {
                    val |= (self.storage[start_byte + i] as usize) << (i * 8);
                    i += 1;
                }
            }
            val >>= bit_shift;
            if (BIT_WIDTH as u32) < usize::BITS {
                val &= (1usize << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (usize::BITS as usize - BIT_WIDTH as usize);
            }
            val as u64
        } else {
            let mut val = 0u64;
            if cfg!(target_endian = "big") {
                let mut i = 0;
                while i < bytes_needed {
                    val |= (self.storage[start_byte + i].reverse_bits() as u64) << (i * 8);
                    i += 1;
                }
            } else {
                let mut i = 0;
                while i < bytes_needed {
                    val |= (self.storage[start_byte + i] as u64) << (i * 8);
                    i += 1;
                }
            }
            val >>= bit_shift;
            if BIT_WIDTH < 64 {
                val &= (1u64 << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (64 - BIT_WIDTH as usize);
            }
            val
        }
    }
    #[doc = " Set a field using const generics for compile-time optimization."]
    #[doc = " Uses native word size operations when the field fits in usize."]
    #[inline]
    pub fn set_const<const BIT_OFFSET: usize, const BIT_WIDTH: u8>(&mut self, val: u64) {
        debug_assert!(BIT_WIDTH <= 64);
        debug_assert!(BIT_OFFSET / 8 < N);
        debug_assert!((BIT_OFFSET + (BIT_WIDTH as usize) + 7) / 8 <= N);
        if BIT_WIDTH == 0 {
            return;
        }
        let start_byte = BIT_OFFSET / 8;
        let bit_shift = BIT_OFFSET % 8;
        let bytes_needed = (BIT_WIDTH as usize + bit_shift + 7) / 8;
        if BIT_WIDTH as usize + bit_shift <= usize::BITS as usize {
            let mut val = val as usize;
            if (BIT_WIDTH as u32) < usize::BITS {
                val &= (1usize << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (usize::BITS as usize - BIT_WIDTH as usize);
            }
            val <<= bit_shift;
            let field_mask = if BIT_WIDTH as usize + bit_shift >= usize::BITS as usize {
                !0usize << bit_shift
            } else {
                ((1usize << BIT_WIDTH) - 1) << bit_shift
            };
            let mut i = 0;
            while i < bytes_needed {
                let byte_val = (val >> (i * 8)) as u8;
                let byte_mask = (field_mask >> (i * 8)) as u8;
                if cfg!(target_endian = "big") {
                    let byte = self.storage[start_byte + i].reverse_bits();
                    let new_byte = (byte & !byte_mask) | (byte_val & byte_mask);
                    self.storage[start_byte + i] = new_byte.reverse_bits();
                } else {
                    self.storage[start_byte + i] =
                        (self.storage[start_byte + i] & !byte_mask) | (byte_val & byte_mask);
                }
                i += 1;
            }
        } else {
            let mut val = val;
            if BIT_WIDTH < 64 {
                val &= (1u64 << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (64 - BIT_WIDTH as usize);
            }
            val <<= bit_shift;
            let field_mask = if BIT_WIDTH as usize + bit_shift >= 64 {
                !0u64 << bit_shift
            } else {
                ((1u64 << BIT_WIDTH) - 1) << bit_shift
            };
            let mut i = 0;
            while i < bytes_needed {
                let byte_val = (val >> (i * 8)) as u8;
                let byte_mask = (field_mask >> (i * 8)) as u8;
                if cfg!(target_endian = "big") {
                    let byte = self.storage[start_byte + i].reverse_bits();
                    let new_byte = (byte & !byte_mask) | (byte_val & byte_mask);
                    self.storage[start_byte + i] = new_byte.reverse_bits();
                } else {
                    self.storage[start_byte + i] =
                        (self.storage[start_byte + i] & !byte_mask) | (byte_val & byte_mask);
                }
                i += 1;
            }
        }
    }
    #[doc = " Raw pointer get using const generics for compile-time optimization."]
    #[doc = " Uses native word size operations when the field fits in usize."]
    #[inline]
    pub const unsafe fn raw_get_const<const BIT_OFFSET: usize, const BIT_WIDTH: u8>(
        this: *const Self,
    ) -> u64 {
        debug_assert!(BIT_WIDTH <= 64);
        debug_assert!(BIT_OFFSET / 8 < N);
        debug_assert!((BIT_OFFSET + (BIT_WIDTH as usize) + 7) / 8 <= N);
        if BIT_WIDTH == 0 {
            return 0;
        }
        let start_byte = BIT_OFFSET / 8;
        let bit_shift = BIT_OFFSET % 8;
        let bytes_needed = (BIT_WIDTH as usize + bit_shift + 7) / 8;
        let storage_ptr = unsafe { core::ptr::addr_of!((*this).storage) as *const u8 };
        if BIT_WIDTH as usize + bit_shift <= usize::BITS as usize {
            let mut val = 0usize;
            if cfg!(target_endian = "big") {
                let mut i = 0;
                while i < bytes_needed {
                    let byte = unsafe { *storage_ptr.add(start_byte + i) };
                    val |= (byte.reverse_bits() as usize) << (i * 8);
                    i += 1;
                }
            } else {
                let mut i = 0;
                while i < bytes_needed {
                    let byte = unsafe { *storage_ptr.add(start_byte + i) };
                    val |= (byte as usize) << (i * 8);
                    i += 1;
                }
            }
            val >>= bit_shift;
            if (BIT_WIDTH as u32) < usize::BITS {
                val &= (1usize << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (usize::BITS as usize - BIT_WIDTH as usize);
            }
            val as u64
        } else {
            let mut val = 0u64;
            if cfg!(target_endian = "big") {
                let mut i = 0;
                while i < bytes_needed {
                    let byte = unsafe { *storage_ptr.add(start_byte + i) };
                    val |= (byte.reverse_bits() as u64) << (i * 8);
                    i += 1;
                }
            } else {
                let mut i = 0;
                while i < bytes_needed {
                    let byte = unsafe { *storage_ptr.add(start_byte + i) };
                    val |= (byte as u64) << (i * 8);
                    i += 1;
                }
            }
            val >>= bit_shift;
            if BIT_WIDTH < 64 {
                val &= (1u64 << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (64 - BIT_WIDTH as usize);
            }
            val
        }
    }
    #[doc = " Raw pointer set using const generics for compile-time optimization."]
    #[doc = " Uses native word size operations when the field fits in usize."]
    #[inline]
    pub unsafe fn raw_set_const<const BIT_OFFSET: usize, const BIT_WIDTH: u8>(
        this: *mut Self,
        val: u64,
    ) {
        debug_assert!(BIT_WIDTH <= 64);
        debug_assert!(BIT_OFFSET / 8 < N);
        debug_assert!((BIT_OFFSET + (BIT_WIDTH as usize) + 7) / 8 <= N);
        if BIT_WIDTH == 0 {
            return;
        }
        let start_byte = BIT_OFFSET / 8;
        let bit_shift = BIT_OFFSET % 8;
        let bytes_needed = (BIT_WIDTH as usize + bit_shift + 7) / 8;
        let storage_ptr = this.cast::<[u8; N]>().cast::<u8>();
        if BIT_WIDTH as usize + bit_shift <= usize::BITS as usize {
            let mut val = val as usize;
            if (BIT_WIDTH as u32) < usize::BITS {
                val &= (1usize << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (usize::BITS as usize - BIT_WIDTH as usize);
            }
            val <<= bit_shift;
            let field_mask = if BIT_WIDTH as usize + bit_shift >= usize::BITS as usize {
                !0usize << bit_shift
            } else {
                ((1usize << BIT_WIDTH) - 1) << bit_shift
            };
            let mut i = 0;
            while i < bytes_needed {
                let byte_val = (val >> (i * 8)) as u8;
                let byte_mask = (field_mask >> (i * 8)) as u8;
                let byte_ptr = unsafe { storage_ptr.add(start_byte + i) };
                if cfg!(target_endian = "big") {
                    let byte = unsafe { (*byte_ptr).reverse_bits() };
                    let new_byte = (byte & !byte_mask) | (byte_val & byte_mask);
                    unsafe { *byte_ptr = new_byte.reverse_bits() };
                } else {
                    unsafe { *byte_ptr = (*byte_ptr & !byte_mask) | (byte_val & byte_mask) };
                }
                i += 1;
            }
        } else {
            let mut val = val;
            if BIT_WIDTH < 64 {
                val &= (1u64 << BIT_WIDTH) - 1;
            }
            if cfg!(target_endian = "big") {
                val = val.reverse_bits() >> (64 - BIT_WIDTH as usize);
            }
            val <<= bit_shift;
            let field_mask = if BIT_WIDTH as usize + bit_shift >= 64 {
                !0u64 << bit_shift
            } else {
                ((1u64 << BIT_WIDTH) - 1) << bit_shift
            };
            let mut i = 0;
            while i < bytes_needed {
                let byte_val = (val >> (i * 8)) as u8;
                let byte_mask = (field_mask >> (i * 8)) as u8;
                let byte_ptr = unsafe { storage_ptr.add(start_byte + i) };
                if cfg!(target_endian = "big") {
                    let byte = unsafe { (*byte_ptr).reverse_bits() };
                    let new_byte = (byte & !byte_mask) | (byte_val & byte_mask);
                    unsafe { *byte_ptr = new_byte.reverse_bits() };
                } else {
                    unsafe { *byte_ptr = (*byte_ptr & !byte_mask) | (byte_val & byte_mask) };
                }
                i += 1;
            }
        }
    }
}
#[repr(C)]
#[derive(Default)]
pub struct __IncompleteArrayField<T>(::core::marker::PhantomData<T>, [T; 0]);
impl<T> __IncompleteArrayField<T> {
    #[inline]
    pub const fn new() -> Self {
        __IncompleteArrayField(::core::marker::PhantomData, [])
    }
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self as *const _ as *const T
    }
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self as *mut _ as *mut T
    }
    #[inline]
    pub unsafe fn as_slice(&self, len: usize) -> &[T] {
        ::core::slice::from_raw_parts(self.as_ptr(), len)
    }
    #[inline]
    pub unsafe fn as_mut_slice(&mut self, len: usize) -> &mut [T] {
        ::core::slice::from_raw_parts_mut(self.as_mut_ptr(), len)
    }
}
impl<T> ::core::fmt::Debug for __IncompleteArrayField<T> {
    fn fmt(&self, fmt: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
        fmt.write_str("__IncompleteArrayField")
    }
}
pub const AMD_HSA_ABI_VERSION: &[u8; 43] = b"AMD GPU Architecture v0.35 (June 25, 2015)\0";
pub const HSA_VERSION_1_0: u32 = 1;
pub const AMD_QUEUE_ALIGN_BYTES: u32 = 64;
pub const AMD_SIGNAL_ALIGN_BYTES: u32 = 64;
pub const HSA_API_TABLE_MAJOR_VERSION: u32 = 3;
pub const HSA_CORE_API_TABLE_MAJOR_VERSION: u32 = 2;
pub const HSA_AMD_EXT_API_TABLE_MAJOR_VERSION: u32 = 2;
pub const HSA_FINALIZER_API_TABLE_MAJOR_VERSION: u32 = 2;
pub const HSA_IMAGE_API_TABLE_MAJOR_VERSION: u32 = 2;
pub const HSA_AQLPROFILE_API_TABLE_MAJOR_VERSION: u32 = 1;
pub const HSA_TOOLS_API_TABLE_MAJOR_VERSION: u32 = 1;
pub const HSA_PC_SAMPLING_API_TABLE_MAJOR_VERSION: u32 = 1;
pub const HSA_API_TABLE_STEP_VERSION: u32 = 1;
pub const HSA_CORE_API_TABLE_STEP_VERSION: u32 = 0;
pub const HSA_AMD_EXT_API_TABLE_STEP_VERSION: u32 = 4;
pub const HSA_FINALIZER_API_TABLE_STEP_VERSION: u32 = 0;
pub const HSA_IMAGE_API_TABLE_STEP_VERSION: u32 = 0;
pub const HSA_AQLPROFILE_API_TABLE_STEP_VERSION: u32 = 0;
pub const HSA_TOOLS_API_TABLE_STEP_VERSION: u32 = 0;
pub const HSA_PC_SAMPLING_API_TABLE_STEP_VERSION: u32 = 0;
pub const HSA_AMD_INTERFACE_VERSION_MAJOR: u32 = 1;
pub const HSA_AMD_INTERFACE_VERSION_MINOR: u32 = 6;
pub const hsa_ven_amd_loader: u32 = 515;
impl hsa_status_t {
    pub const HSA_STATUS_SUCCESS: hsa_status_t = hsa_status_t(0);
    pub const HSA_STATUS_INFO_BREAK: hsa_status_t = hsa_status_t(1);
    pub const HSA_STATUS_ERROR: hsa_status_t = hsa_status_t(4096);
    pub const HSA_STATUS_ERROR_INVALID_ARGUMENT: hsa_status_t = hsa_status_t(4097);
    pub const HSA_STATUS_ERROR_INVALID_QUEUE_CREATION: hsa_status_t = hsa_status_t(4098);
    pub const HSA_STATUS_ERROR_INVALID_ALLOCATION: hsa_status_t = hsa_status_t(4099);
    pub const HSA_STATUS_ERROR_INVALID_AGENT: hsa_status_t = hsa_status_t(4100);
    pub const HSA_STATUS_ERROR_INVALID_REGION: hsa_status_t = hsa_status_t(4101);
    pub const HSA_STATUS_ERROR_INVALID_SIGNAL: hsa_status_t = hsa_status_t(4102);
    pub const HSA_STATUS_ERROR_INVALID_QUEUE: hsa_status_t = hsa_status_t(4103);
    pub const HSA_STATUS_ERROR_OUT_OF_RESOURCES: hsa_status_t = hsa_status_t(4104);
    pub const HSA_STATUS_ERROR_INVALID_PACKET_FORMAT: hsa_status_t = hsa_status_t(4105);
    pub const HSA_STATUS_ERROR_RESOURCE_FREE: hsa_status_t = hsa_status_t(4106);
    pub const HSA_STATUS_ERROR_NOT_INITIALIZED: hsa_status_t = hsa_status_t(4107);
    pub const HSA_STATUS_ERROR_REFCOUNT_OVERFLOW: hsa_status_t = hsa_status_t(4108);
    pub const HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS: hsa_status_t = hsa_status_t(4109);
    pub const HSA_STATUS_ERROR_INVALID_INDEX: hsa_status_t = hsa_status_t(4110);
    pub const HSA_STATUS_ERROR_INVALID_ISA: hsa_status_t = hsa_status_t(4111);
    pub const HSA_STATUS_ERROR_INVALID_ISA_NAME: hsa_status_t = hsa_status_t(4119);
    pub const HSA_STATUS_ERROR_INVALID_CODE_OBJECT: hsa_status_t = hsa_status_t(4112);
    pub const HSA_STATUS_ERROR_INVALID_EXECUTABLE: hsa_status_t = hsa_status_t(4113);
    pub const HSA_STATUS_ERROR_FROZEN_EXECUTABLE: hsa_status_t = hsa_status_t(4114);
    pub const HSA_STATUS_ERROR_INVALID_SYMBOL_NAME: hsa_status_t = hsa_status_t(4115);
    pub const HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED: hsa_status_t = hsa_status_t(4116);
    pub const HSA_STATUS_ERROR_VARIABLE_UNDEFINED: hsa_status_t = hsa_status_t(4117);
    pub const HSA_STATUS_ERROR_EXCEPTION: hsa_status_t = hsa_status_t(4118);
    pub const HSA_STATUS_ERROR_INVALID_CODE_SYMBOL: hsa_status_t = hsa_status_t(4120);
    pub const HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL: hsa_status_t = hsa_status_t(4121);
    pub const HSA_STATUS_ERROR_INVALID_FILE: hsa_status_t = hsa_status_t(4128);
    pub const HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER: hsa_status_t = hsa_status_t(4129);
    pub const HSA_STATUS_ERROR_INVALID_CACHE: hsa_status_t = hsa_status_t(4130);
    pub const HSA_STATUS_ERROR_INVALID_WAVEFRONT: hsa_status_t = hsa_status_t(4131);
    pub const HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP: hsa_status_t = hsa_status_t(4132);
    pub const HSA_STATUS_ERROR_INVALID_RUNTIME_STATE: hsa_status_t = hsa_status_t(4133);
    pub const HSA_STATUS_ERROR_FATAL: hsa_status_t = hsa_status_t(4134);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_status_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_dim3_s {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_dim3_s"][::core::mem::size_of::<hsa_dim3_s>() - 12usize];
    ["Alignment of hsa_dim3_s"][::core::mem::align_of::<hsa_dim3_s>() - 4usize];
    ["Offset of field: hsa_dim3_s::x"][::core::mem::offset_of!(hsa_dim3_s, x) - 0usize];
    ["Offset of field: hsa_dim3_s::y"][::core::mem::offset_of!(hsa_dim3_s, y) - 4usize];
    ["Offset of field: hsa_dim3_s::z"][::core::mem::offset_of!(hsa_dim3_s, z) - 8usize];
};
pub type hsa_dim3_t = hsa_dim3_s;
impl hsa_access_permission_t {
    pub const HSA_ACCESS_PERMISSION_NONE: hsa_access_permission_t = hsa_access_permission_t(0);
    pub const HSA_ACCESS_PERMISSION_RO: hsa_access_permission_t = hsa_access_permission_t(1);
    pub const HSA_ACCESS_PERMISSION_WO: hsa_access_permission_t = hsa_access_permission_t(2);
    pub const HSA_ACCESS_PERMISSION_RW: hsa_access_permission_t = hsa_access_permission_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_access_permission_t(pub ::core::ffi::c_uint);
pub type hsa_file_t = ::core::ffi::c_int;
impl hsa_endianness_t {
    pub const HSA_ENDIANNESS_LITTLE: hsa_endianness_t = hsa_endianness_t(0);
    pub const HSA_ENDIANNESS_BIG: hsa_endianness_t = hsa_endianness_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_endianness_t(pub ::core::ffi::c_uint);
impl hsa_machine_model_t {
    pub const HSA_MACHINE_MODEL_SMALL: hsa_machine_model_t = hsa_machine_model_t(0);
    pub const HSA_MACHINE_MODEL_LARGE: hsa_machine_model_t = hsa_machine_model_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_machine_model_t(pub ::core::ffi::c_uint);
impl hsa_profile_t {
    pub const HSA_PROFILE_BASE: hsa_profile_t = hsa_profile_t(0);
    pub const HSA_PROFILE_FULL: hsa_profile_t = hsa_profile_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_profile_t(pub ::core::ffi::c_uint);
impl hsa_system_info_t {
    pub const HSA_SYSTEM_INFO_VERSION_MAJOR: hsa_system_info_t = hsa_system_info_t(0);
    pub const HSA_SYSTEM_INFO_VERSION_MINOR: hsa_system_info_t = hsa_system_info_t(1);
    pub const HSA_SYSTEM_INFO_TIMESTAMP: hsa_system_info_t = hsa_system_info_t(2);
    pub const HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: hsa_system_info_t = hsa_system_info_t(3);
    pub const HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT: hsa_system_info_t = hsa_system_info_t(4);
    pub const HSA_SYSTEM_INFO_ENDIANNESS: hsa_system_info_t = hsa_system_info_t(5);
    pub const HSA_SYSTEM_INFO_MACHINE_MODEL: hsa_system_info_t = hsa_system_info_t(6);
    pub const HSA_SYSTEM_INFO_EXTENSIONS: hsa_system_info_t = hsa_system_info_t(7);
    pub const HSA_AMD_SYSTEM_INFO_BUILD_VERSION: hsa_system_info_t = hsa_system_info_t(512);
    pub const HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: hsa_system_info_t = hsa_system_info_t(513);
    pub const HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT: hsa_system_info_t =
        hsa_system_info_t(514);
    pub const HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED: hsa_system_info_t = hsa_system_info_t(515);
    pub const HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED: hsa_system_info_t = hsa_system_info_t(516);
    pub const HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED: hsa_system_info_t =
        hsa_system_info_t(517);
    pub const HSA_AMD_SYSTEM_INFO_XNACK_ENABLED: hsa_system_info_t = hsa_system_info_t(518);
    pub const HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR: hsa_system_info_t = hsa_system_info_t(519);
    pub const HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR: hsa_system_info_t = hsa_system_info_t(520);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_system_info_t(pub ::core::ffi::c_uint);
impl hsa_extension_t {
    pub const HSA_EXTENSION_FINALIZER: hsa_extension_t = hsa_extension_t(0);
    pub const HSA_EXTENSION_IMAGES: hsa_extension_t = hsa_extension_t(1);
    pub const HSA_EXTENSION_PERFORMANCE_COUNTERS: hsa_extension_t = hsa_extension_t(2);
    pub const HSA_EXTENSION_PROFILING_EVENTS: hsa_extension_t = hsa_extension_t(3);
    pub const HSA_EXTENSION_STD_LAST: hsa_extension_t = hsa_extension_t(3);
    pub const HSA_AMD_FIRST_EXTENSION: hsa_extension_t = hsa_extension_t(512);
    pub const HSA_EXTENSION_AMD_PROFILER: hsa_extension_t = hsa_extension_t(512);
    pub const HSA_EXTENSION_AMD_LOADER: hsa_extension_t = hsa_extension_t(513);
    pub const HSA_EXTENSION_AMD_AQLPROFILE: hsa_extension_t = hsa_extension_t(514);
    pub const HSA_EXTENSION_AMD_PC_SAMPLING: hsa_extension_t = hsa_extension_t(515);
    pub const HSA_AMD_LAST_EXTENSION: hsa_extension_t = hsa_extension_t(515);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_extension_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_agent_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_agent_s"][::core::mem::size_of::<hsa_agent_s>() - 8usize];
    ["Alignment of hsa_agent_s"][::core::mem::align_of::<hsa_agent_s>() - 8usize];
    ["Offset of field: hsa_agent_s::handle"][::core::mem::offset_of!(hsa_agent_s, handle) - 0usize];
};
pub type hsa_agent_t = hsa_agent_s;
impl hsa_agent_feature_t {
    pub const HSA_AGENT_FEATURE_KERNEL_DISPATCH: hsa_agent_feature_t = hsa_agent_feature_t(1);
    pub const HSA_AGENT_FEATURE_AGENT_DISPATCH: hsa_agent_feature_t = hsa_agent_feature_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_agent_feature_t(pub ::core::ffi::c_uint);
impl hsa_device_type_t {
    pub const HSA_DEVICE_TYPE_CPU: hsa_device_type_t = hsa_device_type_t(0);
    pub const HSA_DEVICE_TYPE_GPU: hsa_device_type_t = hsa_device_type_t(1);
    pub const HSA_DEVICE_TYPE_DSP: hsa_device_type_t = hsa_device_type_t(2);
    pub const HSA_DEVICE_TYPE_AIE: hsa_device_type_t = hsa_device_type_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_device_type_t(pub ::core::ffi::c_uint);
impl hsa_default_float_rounding_mode_t {
    pub const HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT: hsa_default_float_rounding_mode_t =
        hsa_default_float_rounding_mode_t(0);
    pub const HSA_DEFAULT_FLOAT_ROUNDING_MODE_ZERO: hsa_default_float_rounding_mode_t =
        hsa_default_float_rounding_mode_t(1);
    pub const HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR: hsa_default_float_rounding_mode_t =
        hsa_default_float_rounding_mode_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_default_float_rounding_mode_t(pub ::core::ffi::c_uint);
impl hsa_agent_info_t {
    pub const HSA_AGENT_INFO_NAME: hsa_agent_info_t = hsa_agent_info_t(0);
    pub const HSA_AGENT_INFO_VENDOR_NAME: hsa_agent_info_t = hsa_agent_info_t(1);
    pub const HSA_AGENT_INFO_FEATURE: hsa_agent_info_t = hsa_agent_info_t(2);
    pub const HSA_AGENT_INFO_MACHINE_MODEL: hsa_agent_info_t = hsa_agent_info_t(3);
    pub const HSA_AGENT_INFO_PROFILE: hsa_agent_info_t = hsa_agent_info_t(4);
    pub const HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE: hsa_agent_info_t = hsa_agent_info_t(5);
    pub const HSA_AGENT_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES: hsa_agent_info_t =
        hsa_agent_info_t(23);
    pub const HSA_AGENT_INFO_FAST_F16_OPERATION: hsa_agent_info_t = hsa_agent_info_t(24);
    pub const HSA_AGENT_INFO_WAVEFRONT_SIZE: hsa_agent_info_t = hsa_agent_info_t(6);
    pub const HSA_AGENT_INFO_WORKGROUP_MAX_DIM: hsa_agent_info_t = hsa_agent_info_t(7);
    pub const HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: hsa_agent_info_t = hsa_agent_info_t(8);
    pub const HSA_AGENT_INFO_GRID_MAX_DIM: hsa_agent_info_t = hsa_agent_info_t(9);
    pub const HSA_AGENT_INFO_GRID_MAX_SIZE: hsa_agent_info_t = hsa_agent_info_t(10);
    pub const HSA_AGENT_INFO_FBARRIER_MAX_SIZE: hsa_agent_info_t = hsa_agent_info_t(11);
    pub const HSA_AGENT_INFO_QUEUES_MAX: hsa_agent_info_t = hsa_agent_info_t(12);
    pub const HSA_AGENT_INFO_QUEUE_MIN_SIZE: hsa_agent_info_t = hsa_agent_info_t(13);
    pub const HSA_AGENT_INFO_QUEUE_MAX_SIZE: hsa_agent_info_t = hsa_agent_info_t(14);
    pub const HSA_AGENT_INFO_QUEUE_TYPE: hsa_agent_info_t = hsa_agent_info_t(15);
    pub const HSA_AGENT_INFO_NODE: hsa_agent_info_t = hsa_agent_info_t(16);
    pub const HSA_AGENT_INFO_DEVICE: hsa_agent_info_t = hsa_agent_info_t(17);
    pub const HSA_AGENT_INFO_CACHE_SIZE: hsa_agent_info_t = hsa_agent_info_t(18);
    pub const HSA_AGENT_INFO_ISA: hsa_agent_info_t = hsa_agent_info_t(19);
    pub const HSA_AGENT_INFO_EXTENSIONS: hsa_agent_info_t = hsa_agent_info_t(20);
    pub const HSA_AGENT_INFO_VERSION_MAJOR: hsa_agent_info_t = hsa_agent_info_t(21);
    pub const HSA_AGENT_INFO_VERSION_MINOR: hsa_agent_info_t = hsa_agent_info_t(22);
    pub const HSA_AGENT_INFO_LAST: hsa_agent_info_t = hsa_agent_info_t(2147483647);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_agent_info_t(pub ::core::ffi::c_uint);
impl hsa_exception_policy_t {
    pub const HSA_EXCEPTION_POLICY_BREAK: hsa_exception_policy_t = hsa_exception_policy_t(1);
    pub const HSA_EXCEPTION_POLICY_DETECT: hsa_exception_policy_t = hsa_exception_policy_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_exception_policy_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_cache_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_cache_s"][::core::mem::size_of::<hsa_cache_s>() - 8usize];
    ["Alignment of hsa_cache_s"][::core::mem::align_of::<hsa_cache_s>() - 8usize];
    ["Offset of field: hsa_cache_s::handle"][::core::mem::offset_of!(hsa_cache_s, handle) - 0usize];
};
pub type hsa_cache_t = hsa_cache_s;
impl hsa_cache_info_t {
    pub const HSA_CACHE_INFO_NAME_LENGTH: hsa_cache_info_t = hsa_cache_info_t(0);
    pub const HSA_CACHE_INFO_NAME: hsa_cache_info_t = hsa_cache_info_t(1);
    pub const HSA_CACHE_INFO_LEVEL: hsa_cache_info_t = hsa_cache_info_t(2);
    pub const HSA_CACHE_INFO_SIZE: hsa_cache_info_t = hsa_cache_info_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_cache_info_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_signal_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_signal_s"][::core::mem::size_of::<hsa_signal_s>() - 8usize];
    ["Alignment of hsa_signal_s"][::core::mem::align_of::<hsa_signal_s>() - 8usize];
    ["Offset of field: hsa_signal_s::handle"]
        [::core::mem::offset_of!(hsa_signal_s, handle) - 0usize];
};
pub type hsa_signal_t = hsa_signal_s;
pub type hsa_signal_value_t = i64;
impl hsa_signal_condition_t {
    pub const HSA_SIGNAL_CONDITION_EQ: hsa_signal_condition_t = hsa_signal_condition_t(0);
    pub const HSA_SIGNAL_CONDITION_NE: hsa_signal_condition_t = hsa_signal_condition_t(1);
    pub const HSA_SIGNAL_CONDITION_LT: hsa_signal_condition_t = hsa_signal_condition_t(2);
    pub const HSA_SIGNAL_CONDITION_GTE: hsa_signal_condition_t = hsa_signal_condition_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_signal_condition_t(pub ::core::ffi::c_uint);
impl hsa_wait_state_t {
    pub const HSA_WAIT_STATE_BLOCKED: hsa_wait_state_t = hsa_wait_state_t(0);
    pub const HSA_WAIT_STATE_ACTIVE: hsa_wait_state_t = hsa_wait_state_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_wait_state_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_signal_group_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_signal_group_s"][::core::mem::size_of::<hsa_signal_group_s>() - 8usize];
    ["Alignment of hsa_signal_group_s"][::core::mem::align_of::<hsa_signal_group_s>() - 8usize];
    ["Offset of field: hsa_signal_group_s::handle"]
        [::core::mem::offset_of!(hsa_signal_group_s, handle) - 0usize];
};
pub type hsa_signal_group_t = hsa_signal_group_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_region_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_region_s"][::core::mem::size_of::<hsa_region_s>() - 8usize];
    ["Alignment of hsa_region_s"][::core::mem::align_of::<hsa_region_s>() - 8usize];
    ["Offset of field: hsa_region_s::handle"]
        [::core::mem::offset_of!(hsa_region_s, handle) - 0usize];
};
pub type hsa_region_t = hsa_region_s;
impl hsa_queue_type_t {
    pub const HSA_QUEUE_TYPE_MULTI: hsa_queue_type_t = hsa_queue_type_t(0);
    pub const HSA_QUEUE_TYPE_SINGLE: hsa_queue_type_t = hsa_queue_type_t(1);
    pub const HSA_QUEUE_TYPE_COOPERATIVE: hsa_queue_type_t = hsa_queue_type_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_queue_type_t(pub ::core::ffi::c_uint);
pub type hsa_queue_type32_t = u32;
impl hsa_queue_feature_t {
    pub const HSA_QUEUE_FEATURE_KERNEL_DISPATCH: hsa_queue_feature_t = hsa_queue_feature_t(1);
    pub const HSA_QUEUE_FEATURE_AGENT_DISPATCH: hsa_queue_feature_t = hsa_queue_feature_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_queue_feature_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_queue_s {
    pub type_: hsa_queue_type32_t,
    pub features: u32,
    pub base_address: *mut ::core::ffi::c_void,
    pub doorbell_signal: hsa_signal_t,
    pub size: u32,
    pub reserved1: u32,
    pub id: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_queue_s"][::core::mem::size_of::<hsa_queue_s>() - 40usize];
    ["Alignment of hsa_queue_s"][::core::mem::align_of::<hsa_queue_s>() - 8usize];
    ["Offset of field: hsa_queue_s::type_"][::core::mem::offset_of!(hsa_queue_s, type_) - 0usize];
    ["Offset of field: hsa_queue_s::features"]
        [::core::mem::offset_of!(hsa_queue_s, features) - 4usize];
    ["Offset of field: hsa_queue_s::base_address"]
        [::core::mem::offset_of!(hsa_queue_s, base_address) - 8usize];
    ["Offset of field: hsa_queue_s::doorbell_signal"]
        [::core::mem::offset_of!(hsa_queue_s, doorbell_signal) - 16usize];
    ["Offset of field: hsa_queue_s::size"][::core::mem::offset_of!(hsa_queue_s, size) - 24usize];
    ["Offset of field: hsa_queue_s::reserved1"]
        [::core::mem::offset_of!(hsa_queue_s, reserved1) - 28usize];
    ["Offset of field: hsa_queue_s::id"][::core::mem::offset_of!(hsa_queue_s, id) - 32usize];
};
impl Default for hsa_queue_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_queue_t = hsa_queue_s;
impl hsa_packet_type_t {
    pub const HSA_PACKET_TYPE_VENDOR_SPECIFIC: hsa_packet_type_t = hsa_packet_type_t(0);
    pub const HSA_PACKET_TYPE_INVALID: hsa_packet_type_t = hsa_packet_type_t(1);
    pub const HSA_PACKET_TYPE_KERNEL_DISPATCH: hsa_packet_type_t = hsa_packet_type_t(2);
    pub const HSA_PACKET_TYPE_BARRIER_AND: hsa_packet_type_t = hsa_packet_type_t(3);
    pub const HSA_PACKET_TYPE_AGENT_DISPATCH: hsa_packet_type_t = hsa_packet_type_t(4);
    pub const HSA_PACKET_TYPE_BARRIER_OR: hsa_packet_type_t = hsa_packet_type_t(5);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_packet_type_t(pub ::core::ffi::c_uint);
impl hsa_fence_scope_t {
    pub const HSA_FENCE_SCOPE_NONE: hsa_fence_scope_t = hsa_fence_scope_t(0);
    pub const HSA_FENCE_SCOPE_AGENT: hsa_fence_scope_t = hsa_fence_scope_t(1);
    pub const HSA_FENCE_SCOPE_SYSTEM: hsa_fence_scope_t = hsa_fence_scope_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_fence_scope_t(pub ::core::ffi::c_uint);
impl hsa_packet_header_t {
    pub const HSA_PACKET_HEADER_TYPE: hsa_packet_header_t = hsa_packet_header_t(0);
    pub const HSA_PACKET_HEADER_BARRIER: hsa_packet_header_t = hsa_packet_header_t(8);
    pub const HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE: hsa_packet_header_t = hsa_packet_header_t(9);
    pub const HSA_PACKET_HEADER_ACQUIRE_FENCE_SCOPE: hsa_packet_header_t = hsa_packet_header_t(9);
    pub const HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE: hsa_packet_header_t =
        hsa_packet_header_t(11);
    pub const HSA_PACKET_HEADER_RELEASE_FENCE_SCOPE: hsa_packet_header_t = hsa_packet_header_t(11);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_packet_header_t(pub ::core::ffi::c_uint);
impl hsa_packet_header_width_t {
    pub const HSA_PACKET_HEADER_WIDTH_TYPE: hsa_packet_header_width_t =
        hsa_packet_header_width_t(8);
    pub const HSA_PACKET_HEADER_WIDTH_BARRIER: hsa_packet_header_width_t =
        hsa_packet_header_width_t(1);
    pub const HSA_PACKET_HEADER_WIDTH_SCACQUIRE_FENCE_SCOPE: hsa_packet_header_width_t =
        hsa_packet_header_width_t(2);
    pub const HSA_PACKET_HEADER_WIDTH_ACQUIRE_FENCE_SCOPE: hsa_packet_header_width_t =
        hsa_packet_header_width_t(2);
    pub const HSA_PACKET_HEADER_WIDTH_SCRELEASE_FENCE_SCOPE: hsa_packet_header_width_t =
        hsa_packet_header_width_t(2);
    pub const HSA_PACKET_HEADER_WIDTH_RELEASE_FENCE_SCOPE: hsa_packet_header_width_t =
        hsa_packet_header_width_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_packet_header_width_t(pub ::core::ffi::c_uint);
impl hsa_kernel_dispatch_packet_setup_t {
    pub const HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS: hsa_kernel_dispatch_packet_setup_t =
        hsa_kernel_dispatch_packet_setup_t(0);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_kernel_dispatch_packet_setup_t(pub ::core::ffi::c_uint);
impl hsa_kernel_dispatch_packet_setup_width_t {
    pub const HSA_KERNEL_DISPATCH_PACKET_SETUP_WIDTH_DIMENSIONS:
        hsa_kernel_dispatch_packet_setup_width_t = hsa_kernel_dispatch_packet_setup_width_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_kernel_dispatch_packet_setup_width_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_kernel_dispatch_packet_s {
    pub header: u16,
    pub setup: u16,
    pub workgroup_size_x: u16,
    pub workgroup_size_y: u16,
    pub workgroup_size_z: u16,
    pub reserved0: u16,
    pub grid_size_x: u32,
    pub grid_size_y: u32,
    pub grid_size_z: u32,
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: *mut ::core::ffi::c_void,
    pub reserved2: u64,
    pub completion_signal: hsa_signal_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_kernel_dispatch_packet_s"]
        [::core::mem::size_of::<hsa_kernel_dispatch_packet_s>() - 64usize];
    ["Alignment of hsa_kernel_dispatch_packet_s"]
        [::core::mem::align_of::<hsa_kernel_dispatch_packet_s>() - 8usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::header"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, header) - 0usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::setup"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, setup) - 2usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::workgroup_size_x"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, workgroup_size_x) - 4usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::workgroup_size_y"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, workgroup_size_y) - 6usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::workgroup_size_z"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, workgroup_size_z) - 8usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::reserved0"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, reserved0) - 10usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::grid_size_x"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, grid_size_x) - 12usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::grid_size_y"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, grid_size_y) - 16usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::grid_size_z"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, grid_size_z) - 20usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::private_segment_size"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, private_segment_size) - 24usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::group_segment_size"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, group_segment_size) - 28usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::kernel_object"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, kernel_object) - 32usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::kernarg_address"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, kernarg_address) - 40usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::reserved2"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, reserved2) - 48usize];
    ["Offset of field: hsa_kernel_dispatch_packet_s::completion_signal"]
        [::core::mem::offset_of!(hsa_kernel_dispatch_packet_s, completion_signal) - 56usize];
};
impl Default for hsa_kernel_dispatch_packet_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_kernel_dispatch_packet_t = hsa_kernel_dispatch_packet_s;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_agent_dispatch_packet_s {
    pub header: u16,
    pub type_: u16,
    pub reserved0: u32,
    pub return_address: *mut ::core::ffi::c_void,
    pub arg: [u64; 4usize],
    pub reserved2: u64,
    pub completion_signal: hsa_signal_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_agent_dispatch_packet_s"]
        [::core::mem::size_of::<hsa_agent_dispatch_packet_s>() - 64usize];
    ["Alignment of hsa_agent_dispatch_packet_s"]
        [::core::mem::align_of::<hsa_agent_dispatch_packet_s>() - 8usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::header"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, header) - 0usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::type_"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, type_) - 2usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::reserved0"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, reserved0) - 4usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::return_address"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, return_address) - 8usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::arg"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, arg) - 16usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::reserved2"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, reserved2) - 48usize];
    ["Offset of field: hsa_agent_dispatch_packet_s::completion_signal"]
        [::core::mem::offset_of!(hsa_agent_dispatch_packet_s, completion_signal) - 56usize];
};
impl Default for hsa_agent_dispatch_packet_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_agent_dispatch_packet_t = hsa_agent_dispatch_packet_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_barrier_and_packet_s {
    pub header: u16,
    pub reserved0: u16,
    pub reserved1: u32,
    pub dep_signal: [hsa_signal_t; 5usize],
    pub reserved2: u64,
    pub completion_signal: hsa_signal_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_barrier_and_packet_s"]
        [::core::mem::size_of::<hsa_barrier_and_packet_s>() - 64usize];
    ["Alignment of hsa_barrier_and_packet_s"]
        [::core::mem::align_of::<hsa_barrier_and_packet_s>() - 8usize];
    ["Offset of field: hsa_barrier_and_packet_s::header"]
        [::core::mem::offset_of!(hsa_barrier_and_packet_s, header) - 0usize];
    ["Offset of field: hsa_barrier_and_packet_s::reserved0"]
        [::core::mem::offset_of!(hsa_barrier_and_packet_s, reserved0) - 2usize];
    ["Offset of field: hsa_barrier_and_packet_s::reserved1"]
        [::core::mem::offset_of!(hsa_barrier_and_packet_s, reserved1) - 4usize];
    ["Offset of field: hsa_barrier_and_packet_s::dep_signal"]
        [::core::mem::offset_of!(hsa_barrier_and_packet_s, dep_signal) - 8usize];
    ["Offset of field: hsa_barrier_and_packet_s::reserved2"]
        [::core::mem::offset_of!(hsa_barrier_and_packet_s, reserved2) - 48usize];
    ["Offset of field: hsa_barrier_and_packet_s::completion_signal"]
        [::core::mem::offset_of!(hsa_barrier_and_packet_s, completion_signal) - 56usize];
};
pub type hsa_barrier_and_packet_t = hsa_barrier_and_packet_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_barrier_or_packet_s {
    pub header: u16,
    pub reserved0: u16,
    pub reserved1: u32,
    pub dep_signal: [hsa_signal_t; 5usize],
    pub reserved2: u64,
    pub completion_signal: hsa_signal_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_barrier_or_packet_s"]
        [::core::mem::size_of::<hsa_barrier_or_packet_s>() - 64usize];
    ["Alignment of hsa_barrier_or_packet_s"]
        [::core::mem::align_of::<hsa_barrier_or_packet_s>() - 8usize];
    ["Offset of field: hsa_barrier_or_packet_s::header"]
        [::core::mem::offset_of!(hsa_barrier_or_packet_s, header) - 0usize];
    ["Offset of field: hsa_barrier_or_packet_s::reserved0"]
        [::core::mem::offset_of!(hsa_barrier_or_packet_s, reserved0) - 2usize];
    ["Offset of field: hsa_barrier_or_packet_s::reserved1"]
        [::core::mem::offset_of!(hsa_barrier_or_packet_s, reserved1) - 4usize];
    ["Offset of field: hsa_barrier_or_packet_s::dep_signal"]
        [::core::mem::offset_of!(hsa_barrier_or_packet_s, dep_signal) - 8usize];
    ["Offset of field: hsa_barrier_or_packet_s::reserved2"]
        [::core::mem::offset_of!(hsa_barrier_or_packet_s, reserved2) - 48usize];
    ["Offset of field: hsa_barrier_or_packet_s::completion_signal"]
        [::core::mem::offset_of!(hsa_barrier_or_packet_s, completion_signal) - 56usize];
};
pub type hsa_barrier_or_packet_t = hsa_barrier_or_packet_s;
impl hsa_region_segment_t {
    pub const HSA_REGION_SEGMENT_GLOBAL: hsa_region_segment_t = hsa_region_segment_t(0);
    pub const HSA_REGION_SEGMENT_READONLY: hsa_region_segment_t = hsa_region_segment_t(1);
    pub const HSA_REGION_SEGMENT_PRIVATE: hsa_region_segment_t = hsa_region_segment_t(2);
    pub const HSA_REGION_SEGMENT_GROUP: hsa_region_segment_t = hsa_region_segment_t(3);
    pub const HSA_REGION_SEGMENT_KERNARG: hsa_region_segment_t = hsa_region_segment_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_region_segment_t(pub ::core::ffi::c_uint);
impl hsa_region_global_flag_t {
    pub const HSA_REGION_GLOBAL_FLAG_KERNARG: hsa_region_global_flag_t =
        hsa_region_global_flag_t(1);
    pub const HSA_REGION_GLOBAL_FLAG_FINE_GRAINED: hsa_region_global_flag_t =
        hsa_region_global_flag_t(2);
    pub const HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED: hsa_region_global_flag_t =
        hsa_region_global_flag_t(4);
    pub const HSA_REGION_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED: hsa_region_global_flag_t =
        hsa_region_global_flag_t(8);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_region_global_flag_t(pub ::core::ffi::c_uint);
impl hsa_region_info_t {
    pub const HSA_REGION_INFO_SEGMENT: hsa_region_info_t = hsa_region_info_t(0);
    pub const HSA_REGION_INFO_GLOBAL_FLAGS: hsa_region_info_t = hsa_region_info_t(1);
    pub const HSA_REGION_INFO_SIZE: hsa_region_info_t = hsa_region_info_t(2);
    pub const HSA_REGION_INFO_ALLOC_MAX_SIZE: hsa_region_info_t = hsa_region_info_t(4);
    pub const HSA_REGION_INFO_ALLOC_MAX_PRIVATE_WORKGROUP_SIZE: hsa_region_info_t =
        hsa_region_info_t(8);
    pub const HSA_REGION_INFO_RUNTIME_ALLOC_ALLOWED: hsa_region_info_t = hsa_region_info_t(5);
    pub const HSA_REGION_INFO_RUNTIME_ALLOC_GRANULE: hsa_region_info_t = hsa_region_info_t(6);
    pub const HSA_REGION_INFO_RUNTIME_ALLOC_ALIGNMENT: hsa_region_info_t = hsa_region_info_t(7);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_region_info_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_isa_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_isa_s"][::core::mem::size_of::<hsa_isa_s>() - 8usize];
    ["Alignment of hsa_isa_s"][::core::mem::align_of::<hsa_isa_s>() - 8usize];
    ["Offset of field: hsa_isa_s::handle"][::core::mem::offset_of!(hsa_isa_s, handle) - 0usize];
};
pub type hsa_isa_t = hsa_isa_s;
impl hsa_isa_info_t {
    pub const HSA_ISA_INFO_NAME_LENGTH: hsa_isa_info_t = hsa_isa_info_t(0);
    pub const HSA_ISA_INFO_NAME: hsa_isa_info_t = hsa_isa_info_t(1);
    pub const HSA_ISA_INFO_CALL_CONVENTION_COUNT: hsa_isa_info_t = hsa_isa_info_t(2);
    pub const HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONT_SIZE: hsa_isa_info_t = hsa_isa_info_t(3);
    pub const HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONTS_PER_COMPUTE_UNIT: hsa_isa_info_t =
        hsa_isa_info_t(4);
    pub const HSA_ISA_INFO_MACHINE_MODELS: hsa_isa_info_t = hsa_isa_info_t(5);
    pub const HSA_ISA_INFO_PROFILES: hsa_isa_info_t = hsa_isa_info_t(6);
    pub const HSA_ISA_INFO_DEFAULT_FLOAT_ROUNDING_MODES: hsa_isa_info_t = hsa_isa_info_t(7);
    pub const HSA_ISA_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES: hsa_isa_info_t =
        hsa_isa_info_t(8);
    pub const HSA_ISA_INFO_FAST_F16_OPERATION: hsa_isa_info_t = hsa_isa_info_t(9);
    pub const HSA_ISA_INFO_WORKGROUP_MAX_DIM: hsa_isa_info_t = hsa_isa_info_t(12);
    pub const HSA_ISA_INFO_WORKGROUP_MAX_SIZE: hsa_isa_info_t = hsa_isa_info_t(13);
    pub const HSA_ISA_INFO_GRID_MAX_DIM: hsa_isa_info_t = hsa_isa_info_t(14);
    pub const HSA_ISA_INFO_GRID_MAX_SIZE: hsa_isa_info_t = hsa_isa_info_t(16);
    pub const HSA_ISA_INFO_FBARRIER_MAX_SIZE: hsa_isa_info_t = hsa_isa_info_t(17);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_isa_info_t(pub ::core::ffi::c_uint);
impl hsa_fp_type_t {
    pub const HSA_FP_TYPE_16: hsa_fp_type_t = hsa_fp_type_t(1);
    pub const HSA_FP_TYPE_32: hsa_fp_type_t = hsa_fp_type_t(2);
    pub const HSA_FP_TYPE_64: hsa_fp_type_t = hsa_fp_type_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_fp_type_t(pub ::core::ffi::c_uint);
impl hsa_flush_mode_t {
    pub const HSA_FLUSH_MODE_FTZ: hsa_flush_mode_t = hsa_flush_mode_t(1);
    pub const HSA_FLUSH_MODE_NON_FTZ: hsa_flush_mode_t = hsa_flush_mode_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_flush_mode_t(pub ::core::ffi::c_uint);
impl hsa_round_method_t {
    pub const HSA_ROUND_METHOD_SINGLE: hsa_round_method_t = hsa_round_method_t(1);
    pub const HSA_ROUND_METHOD_DOUBLE: hsa_round_method_t = hsa_round_method_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_round_method_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_wavefront_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_wavefront_s"][::core::mem::size_of::<hsa_wavefront_s>() - 8usize];
    ["Alignment of hsa_wavefront_s"][::core::mem::align_of::<hsa_wavefront_s>() - 8usize];
    ["Offset of field: hsa_wavefront_s::handle"]
        [::core::mem::offset_of!(hsa_wavefront_s, handle) - 0usize];
};
pub type hsa_wavefront_t = hsa_wavefront_s;
impl hsa_wavefront_info_t {
    pub const HSA_WAVEFRONT_INFO_SIZE: hsa_wavefront_info_t = hsa_wavefront_info_t(0);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_wavefront_info_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_code_object_reader_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_code_object_reader_s"]
        [::core::mem::size_of::<hsa_code_object_reader_s>() - 8usize];
    ["Alignment of hsa_code_object_reader_s"]
        [::core::mem::align_of::<hsa_code_object_reader_s>() - 8usize];
    ["Offset of field: hsa_code_object_reader_s::handle"]
        [::core::mem::offset_of!(hsa_code_object_reader_s, handle) - 0usize];
};
pub type hsa_code_object_reader_t = hsa_code_object_reader_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_executable_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_executable_s"][::core::mem::size_of::<hsa_executable_s>() - 8usize];
    ["Alignment of hsa_executable_s"][::core::mem::align_of::<hsa_executable_s>() - 8usize];
    ["Offset of field: hsa_executable_s::handle"]
        [::core::mem::offset_of!(hsa_executable_s, handle) - 0usize];
};
pub type hsa_executable_t = hsa_executable_s;
impl hsa_executable_state_t {
    pub const HSA_EXECUTABLE_STATE_UNFROZEN: hsa_executable_state_t = hsa_executable_state_t(0);
    pub const HSA_EXECUTABLE_STATE_FROZEN: hsa_executable_state_t = hsa_executable_state_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_executable_state_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_loaded_code_object_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_loaded_code_object_s"]
        [::core::mem::size_of::<hsa_loaded_code_object_s>() - 8usize];
    ["Alignment of hsa_loaded_code_object_s"]
        [::core::mem::align_of::<hsa_loaded_code_object_s>() - 8usize];
    ["Offset of field: hsa_loaded_code_object_s::handle"]
        [::core::mem::offset_of!(hsa_loaded_code_object_s, handle) - 0usize];
};
pub type hsa_loaded_code_object_t = hsa_loaded_code_object_s;
impl hsa_executable_info_t {
    pub const HSA_EXECUTABLE_INFO_PROFILE: hsa_executable_info_t = hsa_executable_info_t(1);
    pub const HSA_EXECUTABLE_INFO_STATE: hsa_executable_info_t = hsa_executable_info_t(2);
    pub const HSA_EXECUTABLE_INFO_DEFAULT_FLOAT_ROUNDING_MODE: hsa_executable_info_t =
        hsa_executable_info_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_executable_info_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_executable_symbol_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_executable_symbol_s"][::core::mem::size_of::<hsa_executable_symbol_s>() - 8usize];
    ["Alignment of hsa_executable_symbol_s"]
        [::core::mem::align_of::<hsa_executable_symbol_s>() - 8usize];
    ["Offset of field: hsa_executable_symbol_s::handle"]
        [::core::mem::offset_of!(hsa_executable_symbol_s, handle) - 0usize];
};
pub type hsa_executable_symbol_t = hsa_executable_symbol_s;
impl hsa_symbol_kind_t {
    pub const HSA_SYMBOL_KIND_VARIABLE: hsa_symbol_kind_t = hsa_symbol_kind_t(0);
    pub const HSA_SYMBOL_KIND_KERNEL: hsa_symbol_kind_t = hsa_symbol_kind_t(1);
    pub const HSA_SYMBOL_KIND_INDIRECT_FUNCTION: hsa_symbol_kind_t = hsa_symbol_kind_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_symbol_kind_t(pub ::core::ffi::c_uint);
impl hsa_symbol_linkage_t {
    pub const HSA_SYMBOL_LINKAGE_MODULE: hsa_symbol_linkage_t = hsa_symbol_linkage_t(0);
    pub const HSA_SYMBOL_LINKAGE_PROGRAM: hsa_symbol_linkage_t = hsa_symbol_linkage_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_symbol_linkage_t(pub ::core::ffi::c_uint);
impl hsa_variable_allocation_t {
    pub const HSA_VARIABLE_ALLOCATION_AGENT: hsa_variable_allocation_t =
        hsa_variable_allocation_t(0);
    pub const HSA_VARIABLE_ALLOCATION_PROGRAM: hsa_variable_allocation_t =
        hsa_variable_allocation_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_variable_allocation_t(pub ::core::ffi::c_uint);
impl hsa_variable_segment_t {
    pub const HSA_VARIABLE_SEGMENT_GLOBAL: hsa_variable_segment_t = hsa_variable_segment_t(0);
    pub const HSA_VARIABLE_SEGMENT_READONLY: hsa_variable_segment_t = hsa_variable_segment_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_variable_segment_t(pub ::core::ffi::c_uint);
impl hsa_executable_symbol_info_t {
    pub const HSA_EXECUTABLE_SYMBOL_INFO_TYPE: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(0);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(1);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_NAME: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(2);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME_LENGTH: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(3);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(4);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_AGENT: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(20);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(21);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_LINKAGE: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(5);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_IS_DEFINITION: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(17);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALLOCATION: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(6);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SEGMENT: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(7);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALIGNMENT: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(8);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(9);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(10);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(22);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(11);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
        hsa_executable_symbol_info_t = hsa_executable_symbol_info_t(12);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(13);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(14);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(15);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_CALL_CONVENTION: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(18);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_INDIRECT_FUNCTION_OBJECT: hsa_executable_symbol_info_t =
        hsa_executable_symbol_info_t(23);
    pub const HSA_EXECUTABLE_SYMBOL_INFO_INDIRECT_FUNCTION_CALL_CONVENTION:
        hsa_executable_symbol_info_t = hsa_executable_symbol_info_t(16);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_executable_symbol_info_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_code_object_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_code_object_s"][::core::mem::size_of::<hsa_code_object_s>() - 8usize];
    ["Alignment of hsa_code_object_s"][::core::mem::align_of::<hsa_code_object_s>() - 8usize];
    ["Offset of field: hsa_code_object_s::handle"]
        [::core::mem::offset_of!(hsa_code_object_s, handle) - 0usize];
};
pub type hsa_code_object_t = hsa_code_object_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_callback_data_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_callback_data_s"][::core::mem::size_of::<hsa_callback_data_s>() - 8usize];
    ["Alignment of hsa_callback_data_s"][::core::mem::align_of::<hsa_callback_data_s>() - 8usize];
    ["Offset of field: hsa_callback_data_s::handle"]
        [::core::mem::offset_of!(hsa_callback_data_s, handle) - 0usize];
};
pub type hsa_callback_data_t = hsa_callback_data_s;
impl hsa_code_object_type_t {
    pub const HSA_CODE_OBJECT_TYPE_PROGRAM: hsa_code_object_type_t = hsa_code_object_type_t(0);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_code_object_type_t(pub ::core::ffi::c_uint);
impl hsa_code_object_info_t {
    pub const HSA_CODE_OBJECT_INFO_VERSION: hsa_code_object_info_t = hsa_code_object_info_t(0);
    pub const HSA_CODE_OBJECT_INFO_TYPE: hsa_code_object_info_t = hsa_code_object_info_t(1);
    pub const HSA_CODE_OBJECT_INFO_ISA: hsa_code_object_info_t = hsa_code_object_info_t(2);
    pub const HSA_CODE_OBJECT_INFO_MACHINE_MODEL: hsa_code_object_info_t =
        hsa_code_object_info_t(3);
    pub const HSA_CODE_OBJECT_INFO_PROFILE: hsa_code_object_info_t = hsa_code_object_info_t(4);
    pub const HSA_CODE_OBJECT_INFO_DEFAULT_FLOAT_ROUNDING_MODE: hsa_code_object_info_t =
        hsa_code_object_info_t(5);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_code_object_info_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_code_symbol_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_code_symbol_s"][::core::mem::size_of::<hsa_code_symbol_s>() - 8usize];
    ["Alignment of hsa_code_symbol_s"][::core::mem::align_of::<hsa_code_symbol_s>() - 8usize];
    ["Offset of field: hsa_code_symbol_s::handle"]
        [::core::mem::offset_of!(hsa_code_symbol_s, handle) - 0usize];
};
pub type hsa_code_symbol_t = hsa_code_symbol_s;
impl hsa_code_symbol_info_t {
    pub const HSA_CODE_SYMBOL_INFO_TYPE: hsa_code_symbol_info_t = hsa_code_symbol_info_t(0);
    pub const HSA_CODE_SYMBOL_INFO_NAME_LENGTH: hsa_code_symbol_info_t = hsa_code_symbol_info_t(1);
    pub const HSA_CODE_SYMBOL_INFO_NAME: hsa_code_symbol_info_t = hsa_code_symbol_info_t(2);
    pub const HSA_CODE_SYMBOL_INFO_MODULE_NAME_LENGTH: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(3);
    pub const HSA_CODE_SYMBOL_INFO_MODULE_NAME: hsa_code_symbol_info_t = hsa_code_symbol_info_t(4);
    pub const HSA_CODE_SYMBOL_INFO_LINKAGE: hsa_code_symbol_info_t = hsa_code_symbol_info_t(5);
    pub const HSA_CODE_SYMBOL_INFO_IS_DEFINITION: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(17);
    pub const HSA_CODE_SYMBOL_INFO_VARIABLE_ALLOCATION: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(6);
    pub const HSA_CODE_SYMBOL_INFO_VARIABLE_SEGMENT: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(7);
    pub const HSA_CODE_SYMBOL_INFO_VARIABLE_ALIGNMENT: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(8);
    pub const HSA_CODE_SYMBOL_INFO_VARIABLE_SIZE: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(9);
    pub const HSA_CODE_SYMBOL_INFO_VARIABLE_IS_CONST: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(10);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(11);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(12);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(13);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(14);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(15);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_CALL_CONVENTION: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(18);
    pub const HSA_CODE_SYMBOL_INFO_INDIRECT_FUNCTION_CALL_CONVENTION: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(16);
    pub const HSA_CODE_SYMBOL_INFO_KERNEL_WAVEFRONT_SIZE: hsa_code_symbol_info_t =
        hsa_code_symbol_info_t(19);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_code_symbol_info_t(pub ::core::ffi::c_uint);
pub type amd_queue_properties32_t = u32;
impl amd_queue_properties_t {
    pub const AMD_QUEUE_PROPERTIES_ENABLE_TRAP_HANDLER_SHIFT: amd_queue_properties_t =
        amd_queue_properties_t(0);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_TRAP_HANDLER_WIDTH: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_TRAP_HANDLER: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_IS_PTR64_SHIFT: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_IS_PTR64_WIDTH: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_IS_PTR64: amd_queue_properties_t = amd_queue_properties_t(2);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_TRAP_HANDLER_DEBUG_SGPRS_SHIFT: amd_queue_properties_t =
        amd_queue_properties_t(2);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_TRAP_HANDLER_DEBUG_SGPRS_WIDTH: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_TRAP_HANDLER_DEBUG_SGPRS: amd_queue_properties_t =
        amd_queue_properties_t(4);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_PROFILING_SHIFT: amd_queue_properties_t =
        amd_queue_properties_t(3);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_PROFILING_WIDTH: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_ENABLE_PROFILING: amd_queue_properties_t =
        amd_queue_properties_t(8);
    pub const AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE_SHIFT: amd_queue_properties_t =
        amd_queue_properties_t(4);
    pub const AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE_WIDTH: amd_queue_properties_t =
        amd_queue_properties_t(1);
    pub const AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE: amd_queue_properties_t =
        amd_queue_properties_t(16);
    pub const AMD_QUEUE_PROPERTIES_RESERVED1_SHIFT: amd_queue_properties_t =
        amd_queue_properties_t(5);
    pub const AMD_QUEUE_PROPERTIES_RESERVED1_WIDTH: amd_queue_properties_t =
        amd_queue_properties_t(27);
    pub const AMD_QUEUE_PROPERTIES_RESERVED1: amd_queue_properties_t = amd_queue_properties_t(-32);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct amd_queue_properties_t(pub ::core::ffi::c_int);
pub type amd_queue_capabilities32_t = u32;
impl amd_queue_capabilities_t {
    pub const AMD_QUEUE_CAPS_ASYNC_RECLAIM_SHIFT: amd_queue_capabilities_t =
        amd_queue_capabilities_t(0);
    pub const AMD_QUEUE_CAPS_ASYNC_RECLAIM_WIDTH: amd_queue_capabilities_t =
        amd_queue_capabilities_t(1);
    pub const AMD_QUEUE_CAPS_ASYNC_RECLAIM: amd_queue_capabilities_t = amd_queue_capabilities_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct amd_queue_capabilities_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[repr(align(64))]
#[derive(Debug, Copy, Clone)]
pub struct amd_queue_s {
    pub hsa_queue: hsa_queue_t,
    pub caps: u32,
    pub reserved1: [u32; 3usize],
    pub write_dispatch_id: u64,
    pub group_segment_aperture_base_hi: u32,
    pub private_segment_aperture_base_hi: u32,
    pub max_cu_id: u32,
    pub max_wave_id: u32,
    pub max_legacy_doorbell_dispatch_id_plus_1: u64,
    pub legacy_doorbell_lock: u32,
    pub reserved2: [u32; 9usize],
    pub read_dispatch_id: u64,
    pub read_dispatch_id_field_base_byte_offset: u32,
    pub compute_tmpring_size: u32,
    pub scratch_resource_descriptor: [u32; 4usize],
    pub scratch_backing_memory_location: u64,
    pub scratch_backing_memory_byte_size: u64,
    pub scratch_wave64_lane_byte_size: u32,
    pub queue_properties: amd_queue_properties32_t,
    pub scratch_last_used_index: u64,
    pub queue_inactive_signal: hsa_signal_t,
    pub reserved4: [u32; 2usize],
    pub alt_scratch_last_used_index: u64,
    pub alt_scratch_backing_memory_location: u64,
    pub alt_scratch_backing_memory_byte_size: u64,
    pub alt_scratch_dispatch_limit_x: u32,
    pub alt_scratch_dispatch_limit_y: u32,
    pub alt_scratch_dispatch_limit_z: u32,
    pub alt_scratch_wave64_lane_byte_size: u32,
    pub alt_compute_tmpring_size: u32,
    pub reserved5: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of amd_queue_s"][::core::mem::size_of::<amd_queue_s>() - 256usize];
    ["Alignment of amd_queue_s"][::core::mem::align_of::<amd_queue_s>() - 64usize];
    ["Offset of field: amd_queue_s::hsa_queue"]
        [::core::mem::offset_of!(amd_queue_s, hsa_queue) - 0usize];
    ["Offset of field: amd_queue_s::caps"][::core::mem::offset_of!(amd_queue_s, caps) - 40usize];
    ["Offset of field: amd_queue_s::reserved1"]
        [::core::mem::offset_of!(amd_queue_s, reserved1) - 44usize];
    ["Offset of field: amd_queue_s::write_dispatch_id"]
        [::core::mem::offset_of!(amd_queue_s, write_dispatch_id) - 56usize];
    ["Offset of field: amd_queue_s::group_segment_aperture_base_hi"]
        [::core::mem::offset_of!(amd_queue_s, group_segment_aperture_base_hi) - 64usize];
    ["Offset of field: amd_queue_s::private_segment_aperture_base_hi"]
        [::core::mem::offset_of!(amd_queue_s, private_segment_aperture_base_hi) - 68usize];
    ["Offset of field: amd_queue_s::max_cu_id"]
        [::core::mem::offset_of!(amd_queue_s, max_cu_id) - 72usize];
    ["Offset of field: amd_queue_s::max_wave_id"]
        [::core::mem::offset_of!(amd_queue_s, max_wave_id) - 76usize];
    ["Offset of field: amd_queue_s::max_legacy_doorbell_dispatch_id_plus_1"]
        [::core::mem::offset_of!(amd_queue_s, max_legacy_doorbell_dispatch_id_plus_1) - 80usize];
    ["Offset of field: amd_queue_s::legacy_doorbell_lock"]
        [::core::mem::offset_of!(amd_queue_s, legacy_doorbell_lock) - 88usize];
    ["Offset of field: amd_queue_s::reserved2"]
        [::core::mem::offset_of!(amd_queue_s, reserved2) - 92usize];
    ["Offset of field: amd_queue_s::read_dispatch_id"]
        [::core::mem::offset_of!(amd_queue_s, read_dispatch_id) - 128usize];
    ["Offset of field: amd_queue_s::read_dispatch_id_field_base_byte_offset"]
        [::core::mem::offset_of!(amd_queue_s, read_dispatch_id_field_base_byte_offset) - 136usize];
    ["Offset of field: amd_queue_s::compute_tmpring_size"]
        [::core::mem::offset_of!(amd_queue_s, compute_tmpring_size) - 140usize];
    ["Offset of field: amd_queue_s::scratch_resource_descriptor"]
        [::core::mem::offset_of!(amd_queue_s, scratch_resource_descriptor) - 144usize];
    ["Offset of field: amd_queue_s::scratch_backing_memory_location"]
        [::core::mem::offset_of!(amd_queue_s, scratch_backing_memory_location) - 160usize];
    ["Offset of field: amd_queue_s::scratch_backing_memory_byte_size"]
        [::core::mem::offset_of!(amd_queue_s, scratch_backing_memory_byte_size) - 168usize];
    ["Offset of field: amd_queue_s::scratch_wave64_lane_byte_size"]
        [::core::mem::offset_of!(amd_queue_s, scratch_wave64_lane_byte_size) - 176usize];
    ["Offset of field: amd_queue_s::queue_properties"]
        [::core::mem::offset_of!(amd_queue_s, queue_properties) - 180usize];
    ["Offset of field: amd_queue_s::scratch_last_used_index"]
        [::core::mem::offset_of!(amd_queue_s, scratch_last_used_index) - 184usize];
    ["Offset of field: amd_queue_s::queue_inactive_signal"]
        [::core::mem::offset_of!(amd_queue_s, queue_inactive_signal) - 192usize];
    ["Offset of field: amd_queue_s::reserved4"]
        [::core::mem::offset_of!(amd_queue_s, reserved4) - 200usize];
    ["Offset of field: amd_queue_s::alt_scratch_last_used_index"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_last_used_index) - 208usize];
    ["Offset of field: amd_queue_s::alt_scratch_backing_memory_location"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_backing_memory_location) - 216usize];
    ["Offset of field: amd_queue_s::alt_scratch_backing_memory_byte_size"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_backing_memory_byte_size) - 224usize];
    ["Offset of field: amd_queue_s::alt_scratch_dispatch_limit_x"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_dispatch_limit_x) - 232usize];
    ["Offset of field: amd_queue_s::alt_scratch_dispatch_limit_y"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_dispatch_limit_y) - 236usize];
    ["Offset of field: amd_queue_s::alt_scratch_dispatch_limit_z"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_dispatch_limit_z) - 240usize];
    ["Offset of field: amd_queue_s::alt_scratch_wave64_lane_byte_size"]
        [::core::mem::offset_of!(amd_queue_s, alt_scratch_wave64_lane_byte_size) - 244usize];
    ["Offset of field: amd_queue_s::alt_compute_tmpring_size"]
        [::core::mem::offset_of!(amd_queue_s, alt_compute_tmpring_size) - 248usize];
    ["Offset of field: amd_queue_s::reserved5"]
        [::core::mem::offset_of!(amd_queue_s, reserved5) - 252usize];
};
impl Default for amd_queue_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type amd_queue_t = amd_queue_s;
pub type amd_signal_kind64_t = i64;
impl amd_signal_kind_t {
    pub const AMD_SIGNAL_KIND_INVALID: amd_signal_kind_t = amd_signal_kind_t(0);
    pub const AMD_SIGNAL_KIND_USER: amd_signal_kind_t = amd_signal_kind_t(1);
    pub const AMD_SIGNAL_KIND_DOORBELL: amd_signal_kind_t = amd_signal_kind_t(-1);
    pub const AMD_SIGNAL_KIND_LEGACY_DOORBELL: amd_signal_kind_t = amd_signal_kind_t(-2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct amd_signal_kind_t(pub ::core::ffi::c_int);
#[repr(C)]
#[repr(align(64))]
#[derive(Copy, Clone)]
pub struct amd_signal_s {
    pub kind: amd_signal_kind64_t,
    pub __bindgen_anon_1: amd_signal_s__bindgen_ty_1,
    pub event_mailbox_ptr: u64,
    pub event_id: u32,
    pub reserved1: u32,
    pub start_ts: u64,
    pub end_ts: u64,
    pub __bindgen_anon_2: amd_signal_s__bindgen_ty_2,
    pub reserved3: [u32; 2usize],
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union amd_signal_s__bindgen_ty_1 {
    pub value: i64,
    pub legacy_hardware_doorbell_ptr: *mut u32,
    pub hardware_doorbell_ptr: *mut u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of amd_signal_s__bindgen_ty_1"]
        [::core::mem::size_of::<amd_signal_s__bindgen_ty_1>() - 8usize];
    ["Alignment of amd_signal_s__bindgen_ty_1"]
        [::core::mem::align_of::<amd_signal_s__bindgen_ty_1>() - 8usize];
    ["Offset of field: amd_signal_s__bindgen_ty_1::value"]
        [::core::mem::offset_of!(amd_signal_s__bindgen_ty_1, value) - 0usize];
    ["Offset of field: amd_signal_s__bindgen_ty_1::legacy_hardware_doorbell_ptr"][::core::mem::offset_of!(
        amd_signal_s__bindgen_ty_1,
        legacy_hardware_doorbell_ptr
    ) - 0usize];
    ["Offset of field: amd_signal_s__bindgen_ty_1::hardware_doorbell_ptr"]
        [::core::mem::offset_of!(amd_signal_s__bindgen_ty_1, hardware_doorbell_ptr) - 0usize];
};
impl Default for amd_signal_s__bindgen_ty_1 {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union amd_signal_s__bindgen_ty_2 {
    pub queue_ptr: *mut amd_queue_t,
    pub reserved2: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of amd_signal_s__bindgen_ty_2"]
        [::core::mem::size_of::<amd_signal_s__bindgen_ty_2>() - 8usize];
    ["Alignment of amd_signal_s__bindgen_ty_2"]
        [::core::mem::align_of::<amd_signal_s__bindgen_ty_2>() - 8usize];
    ["Offset of field: amd_signal_s__bindgen_ty_2::queue_ptr"]
        [::core::mem::offset_of!(amd_signal_s__bindgen_ty_2, queue_ptr) - 0usize];
    ["Offset of field: amd_signal_s__bindgen_ty_2::reserved2"]
        [::core::mem::offset_of!(amd_signal_s__bindgen_ty_2, reserved2) - 0usize];
};
impl Default for amd_signal_s__bindgen_ty_2 {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of amd_signal_s"][::core::mem::size_of::<amd_signal_s>() - 64usize];
    ["Alignment of amd_signal_s"][::core::mem::align_of::<amd_signal_s>() - 64usize];
    ["Offset of field: amd_signal_s::kind"][::core::mem::offset_of!(amd_signal_s, kind) - 0usize];
    ["Offset of field: amd_signal_s::event_mailbox_ptr"]
        [::core::mem::offset_of!(amd_signal_s, event_mailbox_ptr) - 16usize];
    ["Offset of field: amd_signal_s::event_id"]
        [::core::mem::offset_of!(amd_signal_s, event_id) - 24usize];
    ["Offset of field: amd_signal_s::reserved1"]
        [::core::mem::offset_of!(amd_signal_s, reserved1) - 28usize];
    ["Offset of field: amd_signal_s::start_ts"]
        [::core::mem::offset_of!(amd_signal_s, start_ts) - 32usize];
    ["Offset of field: amd_signal_s::end_ts"]
        [::core::mem::offset_of!(amd_signal_s, end_ts) - 40usize];
    ["Offset of field: amd_signal_s::reserved3"]
        [::core::mem::offset_of!(amd_signal_s, reserved3) - 56usize];
};
impl Default for amd_signal_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type amd_signal_t = amd_signal_s;
pub const HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED: _bindgen_ty_1 = _bindgen_ty_1(12288);
pub const HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED: _bindgen_ty_1 = _bindgen_ty_1(12289);
pub const HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED: _bindgen_ty_1 = _bindgen_ty_1(12290);
pub const HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED: _bindgen_ty_1 = _bindgen_ty_1(12291);
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct _bindgen_ty_1(pub ::core::ffi::c_uint);
pub const HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12288);
pub const HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12289);
pub const HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12290);
pub const HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12291);
pub const HSA_EXT_AGENT_INFO_IMAGE_2DA_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12292);
pub const HSA_EXT_AGENT_INFO_IMAGE_2DDEPTH_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12293);
pub const HSA_EXT_AGENT_INFO_IMAGE_2DADEPTH_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12294);
pub const HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS: _bindgen_ty_2 = _bindgen_ty_2(12295);
pub const HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS: _bindgen_ty_2 = _bindgen_ty_2(12296);
pub const HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES: _bindgen_ty_2 = _bindgen_ty_2(12297);
pub const HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES: _bindgen_ty_2 = _bindgen_ty_2(12298);
pub const HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS: _bindgen_ty_2 = _bindgen_ty_2(12299);
pub const HSA_EXT_AGENT_INFO_IMAGE_LINEAR_ROW_PITCH_ALIGNMENT: _bindgen_ty_2 = _bindgen_ty_2(12300);
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct _bindgen_ty_2(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_image_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_image_s"][::core::mem::size_of::<hsa_ext_image_s>() - 8usize];
    ["Alignment of hsa_ext_image_s"][::core::mem::align_of::<hsa_ext_image_s>() - 8usize];
    ["Offset of field: hsa_ext_image_s::handle"]
        [::core::mem::offset_of!(hsa_ext_image_s, handle) - 0usize];
};
pub type hsa_ext_image_t = hsa_ext_image_s;
impl hsa_ext_image_geometry_t {
    pub const HSA_EXT_IMAGE_GEOMETRY_1D: hsa_ext_image_geometry_t = hsa_ext_image_geometry_t(0);
    pub const HSA_EXT_IMAGE_GEOMETRY_2D: hsa_ext_image_geometry_t = hsa_ext_image_geometry_t(1);
    pub const HSA_EXT_IMAGE_GEOMETRY_3D: hsa_ext_image_geometry_t = hsa_ext_image_geometry_t(2);
    pub const HSA_EXT_IMAGE_GEOMETRY_1DA: hsa_ext_image_geometry_t = hsa_ext_image_geometry_t(3);
    pub const HSA_EXT_IMAGE_GEOMETRY_2DA: hsa_ext_image_geometry_t = hsa_ext_image_geometry_t(4);
    pub const HSA_EXT_IMAGE_GEOMETRY_1DB: hsa_ext_image_geometry_t = hsa_ext_image_geometry_t(5);
    pub const HSA_EXT_IMAGE_GEOMETRY_2DDEPTH: hsa_ext_image_geometry_t =
        hsa_ext_image_geometry_t(6);
    pub const HSA_EXT_IMAGE_GEOMETRY_2DADEPTH: hsa_ext_image_geometry_t =
        hsa_ext_image_geometry_t(7);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_image_geometry_t(pub ::core::ffi::c_uint);
impl hsa_ext_image_channel_type_t {
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(0);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(1);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(2);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(3);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT24: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(4);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(5);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(6);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_101010: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(7);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(8);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(9);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(10);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(11);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(12);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(13);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(14);
    pub const HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT: hsa_ext_image_channel_type_t =
        hsa_ext_image_channel_type_t(15);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_image_channel_type_t(pub ::core::ffi::c_uint);
pub type hsa_ext_image_channel_type32_t = u32;
impl hsa_ext_image_channel_order_t {
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_A: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(0);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_R: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(1);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RX: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(2);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RG: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(3);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RGX: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(4);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RA: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(5);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RGB: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(6);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RGBX: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(7);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(8);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(9);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(10);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_ABGR: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(11);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_SRGB: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(12);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBX: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(13);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(14);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_SBGRA: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(15);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_INTENSITY: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(16);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_LUMINANCE: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(17);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(18);
    pub const HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH_STENCIL: hsa_ext_image_channel_order_t =
        hsa_ext_image_channel_order_t(19);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_image_channel_order_t(pub ::core::ffi::c_uint);
pub type hsa_ext_image_channel_order32_t = u32;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_image_format_s {
    pub channel_type: hsa_ext_image_channel_type32_t,
    pub channel_order: hsa_ext_image_channel_order32_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_image_format_s"][::core::mem::size_of::<hsa_ext_image_format_s>() - 8usize];
    ["Alignment of hsa_ext_image_format_s"]
        [::core::mem::align_of::<hsa_ext_image_format_s>() - 4usize];
    ["Offset of field: hsa_ext_image_format_s::channel_type"]
        [::core::mem::offset_of!(hsa_ext_image_format_s, channel_type) - 0usize];
    ["Offset of field: hsa_ext_image_format_s::channel_order"]
        [::core::mem::offset_of!(hsa_ext_image_format_s, channel_order) - 4usize];
};
pub type hsa_ext_image_format_t = hsa_ext_image_format_s;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_ext_image_descriptor_s {
    pub geometry: hsa_ext_image_geometry_t,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub array_size: usize,
    pub format: hsa_ext_image_format_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_image_descriptor_s"]
        [::core::mem::size_of::<hsa_ext_image_descriptor_s>() - 48usize];
    ["Alignment of hsa_ext_image_descriptor_s"]
        [::core::mem::align_of::<hsa_ext_image_descriptor_s>() - 8usize];
    ["Offset of field: hsa_ext_image_descriptor_s::geometry"]
        [::core::mem::offset_of!(hsa_ext_image_descriptor_s, geometry) - 0usize];
    ["Offset of field: hsa_ext_image_descriptor_s::width"]
        [::core::mem::offset_of!(hsa_ext_image_descriptor_s, width) - 8usize];
    ["Offset of field: hsa_ext_image_descriptor_s::height"]
        [::core::mem::offset_of!(hsa_ext_image_descriptor_s, height) - 16usize];
    ["Offset of field: hsa_ext_image_descriptor_s::depth"]
        [::core::mem::offset_of!(hsa_ext_image_descriptor_s, depth) - 24usize];
    ["Offset of field: hsa_ext_image_descriptor_s::array_size"]
        [::core::mem::offset_of!(hsa_ext_image_descriptor_s, array_size) - 32usize];
    ["Offset of field: hsa_ext_image_descriptor_s::format"]
        [::core::mem::offset_of!(hsa_ext_image_descriptor_s, format) - 40usize];
};
impl Default for hsa_ext_image_descriptor_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_ext_image_descriptor_t = hsa_ext_image_descriptor_s;
impl hsa_ext_image_capability_t {
    pub const HSA_EXT_IMAGE_CAPABILITY_NOT_SUPPORTED: hsa_ext_image_capability_t =
        hsa_ext_image_capability_t(0);
    pub const HSA_EXT_IMAGE_CAPABILITY_READ_ONLY: hsa_ext_image_capability_t =
        hsa_ext_image_capability_t(1);
    pub const HSA_EXT_IMAGE_CAPABILITY_WRITE_ONLY: hsa_ext_image_capability_t =
        hsa_ext_image_capability_t(2);
    pub const HSA_EXT_IMAGE_CAPABILITY_READ_WRITE: hsa_ext_image_capability_t =
        hsa_ext_image_capability_t(4);
    pub const HSA_EXT_IMAGE_CAPABILITY_READ_MODIFY_WRITE: hsa_ext_image_capability_t =
        hsa_ext_image_capability_t(8);
    pub const HSA_EXT_IMAGE_CAPABILITY_ACCESS_INVARIANT_DATA_LAYOUT: hsa_ext_image_capability_t =
        hsa_ext_image_capability_t(16);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_image_capability_t(pub ::core::ffi::c_uint);
impl hsa_ext_image_data_layout_t {
    pub const HSA_EXT_IMAGE_DATA_LAYOUT_OPAQUE: hsa_ext_image_data_layout_t =
        hsa_ext_image_data_layout_t(0);
    pub const HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR: hsa_ext_image_data_layout_t =
        hsa_ext_image_data_layout_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_image_data_layout_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_image_data_info_s {
    pub size: usize,
    pub alignment: usize,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_image_data_info_s"]
        [::core::mem::size_of::<hsa_ext_image_data_info_s>() - 16usize];
    ["Alignment of hsa_ext_image_data_info_s"]
        [::core::mem::align_of::<hsa_ext_image_data_info_s>() - 8usize];
    ["Offset of field: hsa_ext_image_data_info_s::size"]
        [::core::mem::offset_of!(hsa_ext_image_data_info_s, size) - 0usize];
    ["Offset of field: hsa_ext_image_data_info_s::alignment"]
        [::core::mem::offset_of!(hsa_ext_image_data_info_s, alignment) - 8usize];
};
pub type hsa_ext_image_data_info_t = hsa_ext_image_data_info_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_image_region_s {
    pub offset: hsa_dim3_t,
    pub range: hsa_dim3_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_image_region_s"][::core::mem::size_of::<hsa_ext_image_region_s>() - 24usize];
    ["Alignment of hsa_ext_image_region_s"]
        [::core::mem::align_of::<hsa_ext_image_region_s>() - 4usize];
    ["Offset of field: hsa_ext_image_region_s::offset"]
        [::core::mem::offset_of!(hsa_ext_image_region_s, offset) - 0usize];
    ["Offset of field: hsa_ext_image_region_s::range"]
        [::core::mem::offset_of!(hsa_ext_image_region_s, range) - 12usize];
};
pub type hsa_ext_image_region_t = hsa_ext_image_region_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_sampler_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_sampler_s"][::core::mem::size_of::<hsa_ext_sampler_s>() - 8usize];
    ["Alignment of hsa_ext_sampler_s"][::core::mem::align_of::<hsa_ext_sampler_s>() - 8usize];
    ["Offset of field: hsa_ext_sampler_s::handle"]
        [::core::mem::offset_of!(hsa_ext_sampler_s, handle) - 0usize];
};
pub type hsa_ext_sampler_t = hsa_ext_sampler_s;
impl hsa_ext_sampler_addressing_mode_t {
    pub const HSA_EXT_SAMPLER_ADDRESSING_MODE_UNDEFINED: hsa_ext_sampler_addressing_mode_t =
        hsa_ext_sampler_addressing_mode_t(0);
    pub const HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE: hsa_ext_sampler_addressing_mode_t =
        hsa_ext_sampler_addressing_mode_t(1);
    pub const HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER: hsa_ext_sampler_addressing_mode_t =
        hsa_ext_sampler_addressing_mode_t(2);
    pub const HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT: hsa_ext_sampler_addressing_mode_t =
        hsa_ext_sampler_addressing_mode_t(3);
    pub const HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT: hsa_ext_sampler_addressing_mode_t =
        hsa_ext_sampler_addressing_mode_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_sampler_addressing_mode_t(pub ::core::ffi::c_uint);
pub type hsa_ext_sampler_addressing_mode32_t = u32;
impl hsa_ext_sampler_coordinate_mode_t {
    pub const HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED: hsa_ext_sampler_coordinate_mode_t =
        hsa_ext_sampler_coordinate_mode_t(0);
    pub const HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED: hsa_ext_sampler_coordinate_mode_t =
        hsa_ext_sampler_coordinate_mode_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_sampler_coordinate_mode_t(pub ::core::ffi::c_uint);
pub type hsa_ext_sampler_coordinate_mode32_t = u32;
impl hsa_ext_sampler_filter_mode_t {
    pub const HSA_EXT_SAMPLER_FILTER_MODE_NEAREST: hsa_ext_sampler_filter_mode_t =
        hsa_ext_sampler_filter_mode_t(0);
    pub const HSA_EXT_SAMPLER_FILTER_MODE_LINEAR: hsa_ext_sampler_filter_mode_t =
        hsa_ext_sampler_filter_mode_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_sampler_filter_mode_t(pub ::core::ffi::c_uint);
pub type hsa_ext_sampler_filter_mode32_t = u32;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_sampler_descriptor_s {
    pub coordinate_mode: hsa_ext_sampler_coordinate_mode32_t,
    pub filter_mode: hsa_ext_sampler_filter_mode32_t,
    pub address_mode: hsa_ext_sampler_addressing_mode32_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_sampler_descriptor_s"]
        [::core::mem::size_of::<hsa_ext_sampler_descriptor_s>() - 12usize];
    ["Alignment of hsa_ext_sampler_descriptor_s"]
        [::core::mem::align_of::<hsa_ext_sampler_descriptor_s>() - 4usize];
    ["Offset of field: hsa_ext_sampler_descriptor_s::coordinate_mode"]
        [::core::mem::offset_of!(hsa_ext_sampler_descriptor_s, coordinate_mode) - 0usize];
    ["Offset of field: hsa_ext_sampler_descriptor_s::filter_mode"]
        [::core::mem::offset_of!(hsa_ext_sampler_descriptor_s, filter_mode) - 4usize];
    ["Offset of field: hsa_ext_sampler_descriptor_s::address_mode"]
        [::core::mem::offset_of!(hsa_ext_sampler_descriptor_s, address_mode) - 8usize];
};
pub type hsa_ext_sampler_descriptor_t = hsa_ext_sampler_descriptor_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_images_1_00_pfn_s {
    pub hsa_ext_image_get_capability: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            geometry: hsa_ext_image_geometry_t,
            image_format: *const hsa_ext_image_format_t,
            capability_mask: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_data_get_info: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            access_permission: hsa_access_permission_t,
            image_data_info: *mut hsa_ext_image_data_info_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_create: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            image_data: *const ::core::ffi::c_void,
            access_permission: hsa_access_permission_t,
            image: *mut hsa_ext_image_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_destroy: ::core::option::Option<
        unsafe extern "C-unwind" fn(agent: hsa_agent_t, image: hsa_ext_image_t) -> hsa_status_t,
    >,
    pub hsa_ext_image_copy: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            src_image: hsa_ext_image_t,
            src_offset: *const hsa_dim3_t,
            dst_image: hsa_ext_image_t,
            dst_offset: *const hsa_dim3_t,
            range: *const hsa_dim3_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_import: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            src_memory: *const ::core::ffi::c_void,
            src_row_pitch: usize,
            src_slice_pitch: usize,
            dst_image: hsa_ext_image_t,
            image_region: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_export: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            src_image: hsa_ext_image_t,
            dst_memory: *mut ::core::ffi::c_void,
            dst_row_pitch: usize,
            dst_slice_pitch: usize,
            image_region: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_clear: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image: hsa_ext_image_t,
            data: *const ::core::ffi::c_void,
            image_region: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_sampler_create: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            sampler_descriptor: *const hsa_ext_sampler_descriptor_t,
            sampler: *mut hsa_ext_sampler_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_sampler_destroy: ::core::option::Option<
        unsafe extern "C-unwind" fn(agent: hsa_agent_t, sampler: hsa_ext_sampler_t) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_images_1_00_pfn_s"]
        [::core::mem::size_of::<hsa_ext_images_1_00_pfn_s>() - 80usize];
    ["Alignment of hsa_ext_images_1_00_pfn_s"]
        [::core::mem::align_of::<hsa_ext_images_1_00_pfn_s>() - 8usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_get_capability"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_get_capability) - 0usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_data_get_info"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_data_get_info) - 8usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_create"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_create) - 16usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_destroy"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_destroy) - 24usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_copy"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_copy) - 32usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_import"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_import) - 40usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_export"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_export) - 48usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_image_clear"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_image_clear) - 56usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_sampler_create"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_sampler_create) - 64usize];
    ["Offset of field: hsa_ext_images_1_00_pfn_s::hsa_ext_sampler_destroy"]
        [::core::mem::offset_of!(hsa_ext_images_1_00_pfn_s, hsa_ext_sampler_destroy) - 72usize];
};
pub type hsa_ext_images_1_00_pfn_t = hsa_ext_images_1_00_pfn_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_images_1_pfn_s {
    pub hsa_ext_image_get_capability: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            geometry: hsa_ext_image_geometry_t,
            image_format: *const hsa_ext_image_format_t,
            capability_mask: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_data_get_info: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            access_permission: hsa_access_permission_t,
            image_data_info: *mut hsa_ext_image_data_info_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_create: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            image_data: *const ::core::ffi::c_void,
            access_permission: hsa_access_permission_t,
            image: *mut hsa_ext_image_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_destroy: ::core::option::Option<
        unsafe extern "C-unwind" fn(agent: hsa_agent_t, image: hsa_ext_image_t) -> hsa_status_t,
    >,
    pub hsa_ext_image_copy: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            src_image: hsa_ext_image_t,
            src_offset: *const hsa_dim3_t,
            dst_image: hsa_ext_image_t,
            dst_offset: *const hsa_dim3_t,
            range: *const hsa_dim3_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_import: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            src_memory: *const ::core::ffi::c_void,
            src_row_pitch: usize,
            src_slice_pitch: usize,
            dst_image: hsa_ext_image_t,
            image_region: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_export: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            src_image: hsa_ext_image_t,
            dst_memory: *mut ::core::ffi::c_void,
            dst_row_pitch: usize,
            dst_slice_pitch: usize,
            image_region: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_clear: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image: hsa_ext_image_t,
            data: *const ::core::ffi::c_void,
            image_region: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_sampler_create: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            sampler_descriptor: *const hsa_ext_sampler_descriptor_t,
            sampler: *mut hsa_ext_sampler_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_sampler_destroy: ::core::option::Option<
        unsafe extern "C-unwind" fn(agent: hsa_agent_t, sampler: hsa_ext_sampler_t) -> hsa_status_t,
    >,
    pub hsa_ext_image_get_capability_with_layout: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            geometry: hsa_ext_image_geometry_t,
            image_format: *const hsa_ext_image_format_t,
            image_data_layout: hsa_ext_image_data_layout_t,
            capability_mask: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_data_get_info_with_layout: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            access_permission: hsa_access_permission_t,
            image_data_layout: hsa_ext_image_data_layout_t,
            image_data_row_pitch: usize,
            image_data_slice_pitch: usize,
            image_data_info: *mut hsa_ext_image_data_info_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_create_with_layout: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            image_data: *const ::core::ffi::c_void,
            access_permission: hsa_access_permission_t,
            image_data_layout: hsa_ext_image_data_layout_t,
            image_data_row_pitch: usize,
            image_data_slice_pitch: usize,
            image: *mut hsa_ext_image_t,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_images_1_pfn_s"][::core::mem::size_of::<hsa_ext_images_1_pfn_s>() - 104usize];
    ["Alignment of hsa_ext_images_1_pfn_s"]
        [::core::mem::align_of::<hsa_ext_images_1_pfn_s>() - 8usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_get_capability"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_get_capability) - 0usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_data_get_info"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_data_get_info) - 8usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_create"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_create) - 16usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_destroy"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_destroy) - 24usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_copy"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_copy) - 32usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_import"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_import) - 40usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_export"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_export) - 48usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_clear"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_image_clear) - 56usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_sampler_create"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_sampler_create) - 64usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_sampler_destroy"]
        [::core::mem::offset_of!(hsa_ext_images_1_pfn_s, hsa_ext_sampler_destroy) - 72usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_get_capability_with_layout"][::core::mem::offset_of!(
        hsa_ext_images_1_pfn_s,
        hsa_ext_image_get_capability_with_layout
    )
        - 80usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_data_get_info_with_layout"][::core::mem::offset_of!(
        hsa_ext_images_1_pfn_s,
        hsa_ext_image_data_get_info_with_layout
    )
        - 88usize];
    ["Offset of field: hsa_ext_images_1_pfn_s::hsa_ext_image_create_with_layout"][::core::mem::offset_of!(
        hsa_ext_images_1_pfn_s,
        hsa_ext_image_create_with_layout
    ) - 96usize];
};
pub type hsa_ext_images_1_pfn_t = hsa_ext_images_1_pfn_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct perf_sample_hosttrap_v1_t {
    pub pc: u64,
    pub exec_mask: u64,
    pub workgroup_id_x: u32,
    pub workgroup_id_y: u32,
    pub workgroup_id_z: u32,
    pub _bitfield_1: __BindgenBitfieldUnit<[u8; 4usize]>,
    pub hw_id: u32,
    pub reserved0: u32,
    pub reserved1: u64,
    pub timestamp: u64,
    pub correlation_id: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of perf_sample_hosttrap_v1_t"]
        [::core::mem::size_of::<perf_sample_hosttrap_v1_t>() - 64usize];
    ["Alignment of perf_sample_hosttrap_v1_t"]
        [::core::mem::align_of::<perf_sample_hosttrap_v1_t>() - 8usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::pc"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, pc) - 0usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::exec_mask"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, exec_mask) - 8usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::workgroup_id_x"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, workgroup_id_x) - 16usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::workgroup_id_y"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, workgroup_id_y) - 20usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::workgroup_id_z"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, workgroup_id_z) - 24usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::hw_id"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, hw_id) - 32usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::reserved0"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, reserved0) - 36usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::reserved1"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, reserved1) - 40usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::timestamp"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, timestamp) - 48usize];
    ["Offset of field: perf_sample_hosttrap_v1_t::correlation_id"]
        [::core::mem::offset_of!(perf_sample_hosttrap_v1_t, correlation_id) - 56usize];
};
impl perf_sample_hosttrap_v1_t {
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn wave_in_wg(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<0usize, 6u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_wave_in_wg(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<0usize, 6u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn wave_in_wg_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<0usize, 6u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_wave_in_wg_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<0usize, 6u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn chiplet(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<6usize, 3u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_chiplet(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<6usize, 3u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn chiplet_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<6usize, 3u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_chiplet_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<6usize, 3u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn reserved(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<9usize, 23u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_reserved(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<9usize, 23u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn reserved_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                9usize,
                23u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_reserved_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<9usize, 23u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn new_bitfield_1(
        wave_in_wg: u32,
        chiplet: u32,
        reserved: u32,
    ) -> __BindgenBitfieldUnit<[u8; 4usize]> {
        let mut __bindgen_bitfield_unit: __BindgenBitfieldUnit<[u8; 4usize]> = Default::default();
        __bindgen_bitfield_unit.set_const::<0usize, 6u8>({
            let wave_in_wg: u32 = unsafe { ::core::mem::transmute(wave_in_wg) };
            wave_in_wg as u64
        });
        __bindgen_bitfield_unit.set_const::<6usize, 3u8>({
            let chiplet: u32 = unsafe { ::core::mem::transmute(chiplet) };
            chiplet as u64
        });
        __bindgen_bitfield_unit.set_const::<9usize, 23u8>({
            let reserved: u32 = unsafe { ::core::mem::transmute(reserved) };
            reserved as u64
        });
        __bindgen_bitfield_unit
    }
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct perf_sample_snapshot_v1_t {
    pub pc: u64,
    pub exec_mask: u64,
    pub workgroup_id_x: u32,
    pub workgroup_id_y: u32,
    pub workgroup_id_z: u32,
    pub _bitfield_1: __BindgenBitfieldUnit<[u8; 4usize]>,
    pub hw_id: u32,
    pub perf_snapshot_data: u32,
    pub perf_snapshot_data1: u32,
    pub perf_snapshot_data2: u32,
    pub timestamp: u64,
    pub correlation_id: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of perf_sample_snapshot_v1_t"]
        [::core::mem::size_of::<perf_sample_snapshot_v1_t>() - 64usize];
    ["Alignment of perf_sample_snapshot_v1_t"]
        [::core::mem::align_of::<perf_sample_snapshot_v1_t>() - 8usize];
    ["Offset of field: perf_sample_snapshot_v1_t::pc"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, pc) - 0usize];
    ["Offset of field: perf_sample_snapshot_v1_t::exec_mask"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, exec_mask) - 8usize];
    ["Offset of field: perf_sample_snapshot_v1_t::workgroup_id_x"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, workgroup_id_x) - 16usize];
    ["Offset of field: perf_sample_snapshot_v1_t::workgroup_id_y"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, workgroup_id_y) - 20usize];
    ["Offset of field: perf_sample_snapshot_v1_t::workgroup_id_z"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, workgroup_id_z) - 24usize];
    ["Offset of field: perf_sample_snapshot_v1_t::hw_id"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, hw_id) - 32usize];
    ["Offset of field: perf_sample_snapshot_v1_t::perf_snapshot_data"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, perf_snapshot_data) - 36usize];
    ["Offset of field: perf_sample_snapshot_v1_t::perf_snapshot_data1"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, perf_snapshot_data1) - 40usize];
    ["Offset of field: perf_sample_snapshot_v1_t::perf_snapshot_data2"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, perf_snapshot_data2) - 44usize];
    ["Offset of field: perf_sample_snapshot_v1_t::timestamp"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, timestamp) - 48usize];
    ["Offset of field: perf_sample_snapshot_v1_t::correlation_id"]
        [::core::mem::offset_of!(perf_sample_snapshot_v1_t, correlation_id) - 56usize];
};
impl perf_sample_snapshot_v1_t {
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn wave_in_wg(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<0usize, 6u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_wave_in_wg(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<0usize, 6u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn wave_in_wg_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<0usize, 6u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_wave_in_wg_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<0usize, 6u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn chiplet(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<6usize, 3u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_chiplet(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<6usize, 3u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn chiplet_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<6usize, 3u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_chiplet_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<6usize, 3u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn reserved(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<9usize, 23u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_reserved(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<9usize, 23u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn reserved_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                9usize,
                23u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_reserved_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<9usize, 23u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn new_bitfield_1(
        wave_in_wg: u32,
        chiplet: u32,
        reserved: u32,
    ) -> __BindgenBitfieldUnit<[u8; 4usize]> {
        let mut __bindgen_bitfield_unit: __BindgenBitfieldUnit<[u8; 4usize]> = Default::default();
        __bindgen_bitfield_unit.set_const::<0usize, 6u8>({
            let wave_in_wg: u32 = unsafe { ::core::mem::transmute(wave_in_wg) };
            wave_in_wg as u64
        });
        __bindgen_bitfield_unit.set_const::<6usize, 3u8>({
            let chiplet: u32 = unsafe { ::core::mem::transmute(chiplet) };
            chiplet as u64
        });
        __bindgen_bitfield_unit.set_const::<9usize, 23u8>({
            let reserved: u32 = unsafe { ::core::mem::transmute(reserved) };
            reserved as u64
        });
        __bindgen_bitfield_unit
    }
}
impl hsa_ven_amd_pcs_method_kind_t {
    pub const HSA_VEN_AMD_PCS_METHOD_HOSTTRAP_V1: hsa_ven_amd_pcs_method_kind_t =
        hsa_ven_amd_pcs_method_kind_t(0);
    pub const HSA_VEN_AMD_PCS_METHOD_STOCHASTIC_V1: hsa_ven_amd_pcs_method_kind_t =
        hsa_ven_amd_pcs_method_kind_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ven_amd_pcs_method_kind_t(pub ::core::ffi::c_uint);
impl hsa_ven_amd_pcs_units_t {
    pub const HSA_VEN_AMD_PCS_INTERVAL_UNITS_MICRO_SECONDS: hsa_ven_amd_pcs_units_t =
        hsa_ven_amd_pcs_units_t(0);
    pub const HSA_VEN_AMD_PCS_INTERVAL_UNITS_CLOCK_CYCLES: hsa_ven_amd_pcs_units_t =
        hsa_ven_amd_pcs_units_t(1);
    pub const HSA_VEN_AMD_PCS_INTERVAL_UNITS_INSTRUCTIONS: hsa_ven_amd_pcs_units_t =
        hsa_ven_amd_pcs_units_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ven_amd_pcs_units_t(pub ::core::ffi::c_uint);
pub type hsa_ven_amd_pcs_data_copy_callback_t = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        hsa_callback_data: *mut ::core::ffi::c_void,
        data_size: usize,
        destination: *mut ::core::ffi::c_void,
    ) -> hsa_status_t,
>;
pub type hsa_ven_amd_pcs_data_ready_callback_t = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        client_callback_data: *mut ::core::ffi::c_void,
        data_size: usize,
        lost_sample_count: usize,
        data_copy_callback: hsa_ven_amd_pcs_data_copy_callback_t,
        hsa_callback_data: *mut ::core::ffi::c_void,
    ),
>;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ven_amd_pcs_t {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_pcs_t"][::core::mem::size_of::<hsa_ven_amd_pcs_t>() - 8usize];
    ["Alignment of hsa_ven_amd_pcs_t"][::core::mem::align_of::<hsa_ven_amd_pcs_t>() - 8usize];
    ["Offset of field: hsa_ven_amd_pcs_t::handle"]
        [::core::mem::offset_of!(hsa_ven_amd_pcs_t, handle) - 0usize];
};
impl hsa_ven_amd_pcs_configuration_flags_t {
    pub const HSA_VEN_AMD_PCS_CONFIGURATION_FLAGS_INTERVAL_POWER_OF_2:
        hsa_ven_amd_pcs_configuration_flags_t = hsa_ven_amd_pcs_configuration_flags_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ven_amd_pcs_configuration_flags_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_ven_amd_pcs_configuration_t {
    pub method: hsa_ven_amd_pcs_method_kind_t,
    pub units: hsa_ven_amd_pcs_units_t,
    pub min_interval: usize,
    pub max_interval: usize,
    pub flags: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_pcs_configuration_t"]
        [::core::mem::size_of::<hsa_ven_amd_pcs_configuration_t>() - 32usize];
    ["Alignment of hsa_ven_amd_pcs_configuration_t"]
        [::core::mem::align_of::<hsa_ven_amd_pcs_configuration_t>() - 8usize];
    ["Offset of field: hsa_ven_amd_pcs_configuration_t::method"]
        [::core::mem::offset_of!(hsa_ven_amd_pcs_configuration_t, method) - 0usize];
    ["Offset of field: hsa_ven_amd_pcs_configuration_t::units"]
        [::core::mem::offset_of!(hsa_ven_amd_pcs_configuration_t, units) - 4usize];
    ["Offset of field: hsa_ven_amd_pcs_configuration_t::min_interval"]
        [::core::mem::offset_of!(hsa_ven_amd_pcs_configuration_t, min_interval) - 8usize];
    ["Offset of field: hsa_ven_amd_pcs_configuration_t::max_interval"]
        [::core::mem::offset_of!(hsa_ven_amd_pcs_configuration_t, max_interval) - 16usize];
    ["Offset of field: hsa_ven_amd_pcs_configuration_t::flags"]
        [::core::mem::offset_of!(hsa_ven_amd_pcs_configuration_t, flags) - 24usize];
};
impl Default for hsa_ven_amd_pcs_configuration_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_ven_amd_pcs_iterate_configuration_callback_t = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        configuration: *const hsa_ven_amd_pcs_configuration_t,
        callback_data: *mut ::core::ffi::c_void,
    ) -> hsa_status_t,
>;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ven_amd_pc_sampling_1_00_pfn_t {
    pub hsa_ven_amd_pcs_iterate_configuration: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            configuration_callback: hsa_ven_amd_pcs_iterate_configuration_callback_t,
            callback_data: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_create: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            agent: hsa_agent_t,
            method: hsa_ven_amd_pcs_method_kind_t,
            units: hsa_ven_amd_pcs_units_t,
            interval: usize,
            latency: usize,
            buffer_size: usize,
            data_ready_callback: hsa_ven_amd_pcs_data_ready_callback_t,
            client_callback_data: *mut ::core::ffi::c_void,
            pc_sampling: *mut hsa_ven_amd_pcs_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_create_from_id: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            pcs_id: u32,
            agent: hsa_agent_t,
            method: hsa_ven_amd_pcs_method_kind_t,
            units: hsa_ven_amd_pcs_units_t,
            interval: usize,
            latency: usize,
            buffer_size: usize,
            data_ready_callback: hsa_ven_amd_pcs_data_ready_callback_t,
            client_callback_data: *mut ::core::ffi::c_void,
            pc_sampling: *mut hsa_ven_amd_pcs_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_destroy: ::core::option::Option<
        unsafe extern "C-unwind" fn(pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_start: ::core::option::Option<
        unsafe extern "C-unwind" fn(pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_stop: ::core::option::Option<
        unsafe extern "C-unwind" fn(pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_flush: ::core::option::Option<
        unsafe extern "C-unwind" fn(pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_pc_sampling_1_00_pfn_t"]
        [::core::mem::size_of::<hsa_ven_amd_pc_sampling_1_00_pfn_t>() - 56usize];
    ["Alignment of hsa_ven_amd_pc_sampling_1_00_pfn_t"]
        [::core::mem::align_of::<hsa_ven_amd_pc_sampling_1_00_pfn_t>() - 8usize];
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_iterate_configuration"] [:: core :: mem :: offset_of ! (hsa_ven_amd_pc_sampling_1_00_pfn_t , hsa_ven_amd_pcs_iterate_configuration) - 0usize] ;
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_create"][::core::mem::offset_of!(
        hsa_ven_amd_pc_sampling_1_00_pfn_t,
        hsa_ven_amd_pcs_create
    ) - 8usize];
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_create_from_id"][::core::mem::offset_of!(
        hsa_ven_amd_pc_sampling_1_00_pfn_t,
        hsa_ven_amd_pcs_create_from_id
    )
        - 16usize];
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_destroy"][::core::mem::offset_of!(
        hsa_ven_amd_pc_sampling_1_00_pfn_t,
        hsa_ven_amd_pcs_destroy
    ) - 24usize];
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_start"][::core::mem::offset_of!(
        hsa_ven_amd_pc_sampling_1_00_pfn_t,
        hsa_ven_amd_pcs_start
    ) - 32usize];
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_stop"][::core::mem::offset_of!(
        hsa_ven_amd_pc_sampling_1_00_pfn_t,
        hsa_ven_amd_pcs_stop
    ) - 40usize];
    ["Offset of field: hsa_ven_amd_pc_sampling_1_00_pfn_t::hsa_ven_amd_pcs_flush"][::core::mem::offset_of!(
        hsa_ven_amd_pc_sampling_1_00_pfn_t,
        hsa_ven_amd_pcs_flush
    ) - 48usize];
};
pub type hsa_signal_condition32_t = u32;
impl hsa_amd_packet_type_t {
    pub const HSA_AMD_PACKET_TYPE_BARRIER_VALUE: hsa_amd_packet_type_t = hsa_amd_packet_type_t(2);
    pub const HSA_AMD_PACKET_TYPE_AIE_ERT: hsa_amd_packet_type_t = hsa_amd_packet_type_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_packet_type_t(pub ::core::ffi::c_uint);
pub type hsa_amd_packet_type8_t = u8;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_packet_header_s {
    pub header: u16,
    pub AmdFormat: hsa_amd_packet_type8_t,
    pub reserved: u8,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_packet_header_s"][::core::mem::size_of::<hsa_amd_packet_header_s>() - 4usize];
    ["Alignment of hsa_amd_packet_header_s"]
        [::core::mem::align_of::<hsa_amd_packet_header_s>() - 2usize];
    ["Offset of field: hsa_amd_packet_header_s::header"]
        [::core::mem::offset_of!(hsa_amd_packet_header_s, header) - 0usize];
    ["Offset of field: hsa_amd_packet_header_s::AmdFormat"]
        [::core::mem::offset_of!(hsa_amd_packet_header_s, AmdFormat) - 2usize];
    ["Offset of field: hsa_amd_packet_header_s::reserved"]
        [::core::mem::offset_of!(hsa_amd_packet_header_s, reserved) - 3usize];
};
pub type hsa_amd_vendor_packet_header_t = hsa_amd_packet_header_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_barrier_value_packet_s {
    pub header: hsa_amd_vendor_packet_header_t,
    pub reserved0: u32,
    pub signal: hsa_signal_t,
    pub value: hsa_signal_value_t,
    pub mask: hsa_signal_value_t,
    pub cond: hsa_signal_condition32_t,
    pub reserved1: u32,
    pub reserved2: u64,
    pub reserved3: u64,
    pub completion_signal: hsa_signal_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_barrier_value_packet_s"]
        [::core::mem::size_of::<hsa_amd_barrier_value_packet_s>() - 64usize];
    ["Alignment of hsa_amd_barrier_value_packet_s"]
        [::core::mem::align_of::<hsa_amd_barrier_value_packet_s>() - 8usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::header"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, header) - 0usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::reserved0"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, reserved0) - 4usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::signal"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, signal) - 8usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::value"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, value) - 16usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::mask"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, mask) - 24usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::cond"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, cond) - 32usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::reserved1"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, reserved1) - 36usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::reserved2"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, reserved2) - 40usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::reserved3"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, reserved3) - 48usize];
    ["Offset of field: hsa_amd_barrier_value_packet_s::completion_signal"]
        [::core::mem::offset_of!(hsa_amd_barrier_value_packet_s, completion_signal) - 56usize];
};
pub type hsa_amd_barrier_value_packet_t = hsa_amd_barrier_value_packet_s;
impl hsa_amd_aie_ert_state {
    pub const HSA_AMD_AIE_ERT_STATE_NEW: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(1);
    pub const HSA_AMD_AIE_ERT_STATE_QUEUED: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(2);
    pub const HSA_AMD_AIE_ERT_STATE_RUNNING: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(3);
    pub const HSA_AMD_AIE_ERT_STATE_COMPLETED: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(4);
    pub const HSA_AMD_AIE_ERT_STATE_ERROR: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(5);
    pub const HSA_AMD_AIE_ERT_STATE_ABORT: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(6);
    pub const HSA_AMD_AIE_ERT_STATE_SUBMITTED: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(7);
    pub const HSA_AMD_AIE_ERT_STATE_TIMEOUT: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(8);
    pub const HSA_AMD_AIE_ERT_STATE_NORESPONSE: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(9);
    pub const HSA_AMD_AIE_ERT_STATE_SKERROR: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(10);
    pub const HSA_AMD_AIE_ERT_STATE_SKCRASHED: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(11);
    pub const HSA_AMD_AIE_ERT_STATE_MAX: hsa_amd_aie_ert_state = hsa_amd_aie_ert_state(12);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_aie_ert_state(pub ::core::ffi::c_uint);
impl hsa_amd_aie_ert_cmd_opcode_t {
    pub const HSA_AMD_AIE_ERT_START_CU: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(0);
    pub const HSA_AMD_AIE_ERT_START_KERNEL: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(0);
    pub const HSA_AMD_AIE_ERT_CONFIGURE: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(2);
    pub const HSA_AMD_AIE_ERT_EXIT: hsa_amd_aie_ert_cmd_opcode_t = hsa_amd_aie_ert_cmd_opcode_t(3);
    pub const HSA_AMD_AIE_ERT_ABORT: hsa_amd_aie_ert_cmd_opcode_t = hsa_amd_aie_ert_cmd_opcode_t(4);
    pub const HSA_AMD_AIE_ERT_EXEC_WRITE: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(5);
    pub const HSA_AMD_AIE_ERT_CU_STAT: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(6);
    pub const HSA_AMD_AIE_ERT_START_COPYBO: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(7);
    pub const HSA_AMD_AIE_ERT_SK_CONFIG: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(8);
    pub const HSA_AMD_AIE_ERT_SK_START: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(9);
    pub const HSA_AMD_AIE_ERT_SK_UNCONFIG: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(10);
    pub const HSA_AMD_AIE_ERT_INIT_CU: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(11);
    pub const HSA_AMD_AIE_ERT_START_FA: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(12);
    pub const HSA_AMD_AIE_ERT_CLK_CALIB: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(13);
    pub const HSA_AMD_AIE_ERT_MB_VALIDATE: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(14);
    pub const HSA_AMD_AIE_ERT_START_KEY_VAL: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(15);
    pub const HSA_AMD_AIE_ERT_ACCESS_TEST_C: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(16);
    pub const HSA_AMD_AIE_ERT_ACCESS_TEST: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(17);
    pub const HSA_AMD_AIE_ERT_START_DPU: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(18);
    pub const HSA_AMD_AIE_ERT_CMD_CHAIN: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(19);
    pub const HSA_AMD_AIE_ERT_START_NPU: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(20);
    pub const HSA_AMD_AIE_ERT_START_NPU_PREEMPT: hsa_amd_aie_ert_cmd_opcode_t =
        hsa_amd_aie_ert_cmd_opcode_t(21);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_aie_ert_cmd_opcode_t(pub ::core::ffi::c_uint);
impl hsa_amd_aie_ert_cmd_type_t {
    pub const HSA_AMD_AIE_ERT_CMD_TYPE_DEFAULT: hsa_amd_aie_ert_cmd_type_t =
        hsa_amd_aie_ert_cmd_type_t(0);
    pub const HSA_AMD_AIE_ERT_CMD_TYPE_KDS_LOCAL: hsa_amd_aie_ert_cmd_type_t =
        hsa_amd_aie_ert_cmd_type_t(1);
    pub const HSA_AMD_AIE_ERT_CMD_TYPE_CTRL: hsa_amd_aie_ert_cmd_type_t =
        hsa_amd_aie_ert_cmd_type_t(2);
    pub const HSA_AMD_AIE_ERT_CMD_TYPE_CU: hsa_amd_aie_ert_cmd_type_t =
        hsa_amd_aie_ert_cmd_type_t(3);
    pub const HSA_AMD_AIE_ERT_CMD_TYPE_SCU: hsa_amd_aie_ert_cmd_type_t =
        hsa_amd_aie_ert_cmd_type_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_aie_ert_cmd_type_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_aie_ert_start_kernel_header_s {
    pub _bindgen_align: [u32; 0],
    pub _bitfield_1: __BindgenBitfieldUnit<[u8; 4usize]>,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_aie_ert_start_kernel_header_s"]
        [::core::mem::size_of::<hsa_amd_aie_ert_start_kernel_header_s>() - 4usize];
    ["Alignment of hsa_amd_aie_ert_start_kernel_header_s"]
        [::core::mem::align_of::<hsa_amd_aie_ert_start_kernel_header_s>() - 4usize];
};
impl hsa_amd_aie_ert_start_kernel_header_s {
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn state(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<0usize, 4u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_state(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<0usize, 4u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn state_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<0usize, 4u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_state_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<0usize, 4u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn stat_enabled(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<4usize, 1u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_stat_enabled(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<4usize, 1u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn stat_enabled_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<4usize, 1u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_stat_enabled_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<4usize, 1u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn unused(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<5usize, 5u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_unused(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<5usize, 5u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn unused_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<5usize, 5u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_unused_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<5usize, 5u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn extra_cu_masks(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<10usize, 2u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_extra_cu_masks(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<10usize, 2u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn extra_cu_masks_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                10usize,
                2u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_extra_cu_masks_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<10usize, 2u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn count(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<12usize, 11u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_count(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<12usize, 11u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn count_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                12usize,
                11u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_count_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<12usize, 11u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn opcode(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<23usize, 5u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_opcode(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<23usize, 5u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn opcode_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                23usize,
                5u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_opcode_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<23usize, 5u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn type_(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<28usize, 4u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_type(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<28usize, 4u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn type__raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                28usize,
                4u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_type_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<28usize, 4u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn new_bitfield_1(
        state: u32,
        stat_enabled: u32,
        unused: u32,
        extra_cu_masks: u32,
        count: u32,
        opcode: u32,
        type_: u32,
    ) -> __BindgenBitfieldUnit<[u8; 4usize]> {
        let mut __bindgen_bitfield_unit: __BindgenBitfieldUnit<[u8; 4usize]> = Default::default();
        __bindgen_bitfield_unit.set_const::<0usize, 4u8>({
            let state: u32 = unsafe { ::core::mem::transmute(state) };
            state as u64
        });
        __bindgen_bitfield_unit.set_const::<4usize, 1u8>({
            let stat_enabled: u32 = unsafe { ::core::mem::transmute(stat_enabled) };
            stat_enabled as u64
        });
        __bindgen_bitfield_unit.set_const::<5usize, 5u8>({
            let unused: u32 = unsafe { ::core::mem::transmute(unused) };
            unused as u64
        });
        __bindgen_bitfield_unit.set_const::<10usize, 2u8>({
            let extra_cu_masks: u32 = unsafe { ::core::mem::transmute(extra_cu_masks) };
            extra_cu_masks as u64
        });
        __bindgen_bitfield_unit.set_const::<12usize, 11u8>({
            let count: u32 = unsafe { ::core::mem::transmute(count) };
            count as u64
        });
        __bindgen_bitfield_unit.set_const::<23usize, 5u8>({
            let opcode: u32 = unsafe { ::core::mem::transmute(opcode) };
            opcode as u64
        });
        __bindgen_bitfield_unit.set_const::<28usize, 4u8>({
            let type_: u32 = unsafe { ::core::mem::transmute(type_) };
            type_ as u64
        });
        __bindgen_bitfield_unit
    }
}
pub type hsa_amd_aie_ert_start_kernel_header_t = hsa_amd_aie_ert_start_kernel_header_s;
#[repr(C)]
#[derive(Debug, Default)]
pub struct hsa_amd_aie_ert_start_kernel_data_s {
    pub cu_mask: u32,
    pub data: __IncompleteArrayField<u32>,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_aie_ert_start_kernel_data_s"]
        [::core::mem::size_of::<hsa_amd_aie_ert_start_kernel_data_s>() - 4usize];
    ["Alignment of hsa_amd_aie_ert_start_kernel_data_s"]
        [::core::mem::align_of::<hsa_amd_aie_ert_start_kernel_data_s>() - 4usize];
    ["Offset of field: hsa_amd_aie_ert_start_kernel_data_s::cu_mask"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_start_kernel_data_s, cu_mask) - 0usize];
    ["Offset of field: hsa_amd_aie_ert_start_kernel_data_s::data"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_start_kernel_data_s, data) - 4usize];
};
pub type hsa_amd_aie_ert_start_kernel_data_t = hsa_amd_aie_ert_start_kernel_data_s;
#[repr(C)]
#[derive(Debug, Default)]
pub struct hsa_amd_aie_ert_command_chain_data_s {
    pub command_count: u32,
    pub submit_index: u32,
    pub error_index: u32,
    pub reserved: [u32; 3usize],
    pub data: __IncompleteArrayField<u64>,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_aie_ert_command_chain_data_s"]
        [::core::mem::size_of::<hsa_amd_aie_ert_command_chain_data_s>() - 24usize];
    ["Alignment of hsa_amd_aie_ert_command_chain_data_s"]
        [::core::mem::align_of::<hsa_amd_aie_ert_command_chain_data_s>() - 8usize];
    ["Offset of field: hsa_amd_aie_ert_command_chain_data_s::command_count"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_command_chain_data_s, command_count) - 0usize];
    ["Offset of field: hsa_amd_aie_ert_command_chain_data_s::submit_index"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_command_chain_data_s, submit_index) - 4usize];
    ["Offset of field: hsa_amd_aie_ert_command_chain_data_s::error_index"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_command_chain_data_s, error_index) - 8usize];
    ["Offset of field: hsa_amd_aie_ert_command_chain_data_s::reserved"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_command_chain_data_s, reserved) - 12usize];
    ["Offset of field: hsa_amd_aie_ert_command_chain_data_s::data"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_command_chain_data_s, data) - 24usize];
};
pub type hsa_amd_aie_ert_command_chain_data_t = hsa_amd_aie_ert_command_chain_data_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_aie_ert_packet_s {
    pub header: hsa_amd_vendor_packet_header_t,
    pub __bindgen_anon_1: hsa_amd_aie_ert_packet_s__bindgen_ty_1,
    pub reserved0: u64,
    pub reserved1: u64,
    pub reserved2: u64,
    pub reserved3: u64,
    pub reserved4: u64,
    pub reserved5: u64,
    pub payload_data: u64,
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_aie_ert_packet_s__bindgen_ty_1 {
    pub _bindgen_align: [u32; 0],
    pub _bitfield_1: __BindgenBitfieldUnit<[u8; 4usize]>,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_aie_ert_packet_s__bindgen_ty_1"]
        [::core::mem::size_of::<hsa_amd_aie_ert_packet_s__bindgen_ty_1>() - 4usize];
    ["Alignment of hsa_amd_aie_ert_packet_s__bindgen_ty_1"]
        [::core::mem::align_of::<hsa_amd_aie_ert_packet_s__bindgen_ty_1>() - 4usize];
};
impl hsa_amd_aie_ert_packet_s__bindgen_ty_1 {
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn state(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<0usize, 4u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_state(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<0usize, 4u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn state_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<0usize, 4u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_state_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<0usize, 4u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn custom(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<4usize, 8u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_custom(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<4usize, 8u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn custom_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(
                <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<4usize, 8u8>(
                    ::core::ptr::addr_of!((*this)._bitfield_1),
                ) as u32,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_custom_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<4usize, 8u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn count(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<12usize, 11u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_count(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<12usize, 11u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn count_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                12usize,
                11u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_count_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<12usize, 11u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn opcode(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<23usize, 5u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_opcode(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<23usize, 5u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn opcode_raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                23usize,
                5u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_opcode_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<23usize, 5u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn type_(&self) -> u32 {
        unsafe { ::core::mem::transmute(self._bitfield_1.get_const::<28usize, 4u8>() as u32) }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn set_type(&mut self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            self._bitfield_1.set_const::<28usize, 4u8>(val as u64)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn type__raw(this: *const Self) -> u32 {
        unsafe {
            ::core::mem::transmute(<__BindgenBitfieldUnit<[u8; 4usize]>>::raw_get_const::<
                28usize,
                4u8,
            >(::core::ptr::addr_of!((*this)._bitfield_1))
                as u32)
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub unsafe fn set_type_raw(this: *mut Self, val: u32) {
        unsafe {
            let val: u32 = ::core::mem::transmute(val);
            <__BindgenBitfieldUnit<[u8; 4usize]>>::raw_set_const::<28usize, 4u8>(
                ::core::ptr::addr_of_mut!((*this)._bitfield_1),
                val as u64,
            )
        }
    }
    #[inline]
    #[allow(unnecessary_transmutes)]
    pub fn new_bitfield_1(
        state: u32,
        custom: u32,
        count: u32,
        opcode: u32,
        type_: u32,
    ) -> __BindgenBitfieldUnit<[u8; 4usize]> {
        let mut __bindgen_bitfield_unit: __BindgenBitfieldUnit<[u8; 4usize]> = Default::default();
        __bindgen_bitfield_unit.set_const::<0usize, 4u8>({
            let state: u32 = unsafe { ::core::mem::transmute(state) };
            state as u64
        });
        __bindgen_bitfield_unit.set_const::<4usize, 8u8>({
            let custom: u32 = unsafe { ::core::mem::transmute(custom) };
            custom as u64
        });
        __bindgen_bitfield_unit.set_const::<12usize, 11u8>({
            let count: u32 = unsafe { ::core::mem::transmute(count) };
            count as u64
        });
        __bindgen_bitfield_unit.set_const::<23usize, 5u8>({
            let opcode: u32 = unsafe { ::core::mem::transmute(opcode) };
            opcode as u64
        });
        __bindgen_bitfield_unit.set_const::<28usize, 4u8>({
            let type_: u32 = unsafe { ::core::mem::transmute(type_) };
            type_ as u64
        });
        __bindgen_bitfield_unit
    }
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_aie_ert_packet_s"]
        [::core::mem::size_of::<hsa_amd_aie_ert_packet_s>() - 64usize];
    ["Alignment of hsa_amd_aie_ert_packet_s"]
        [::core::mem::align_of::<hsa_amd_aie_ert_packet_s>() - 8usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::header"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, header) - 0usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::reserved0"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, reserved0) - 8usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::reserved1"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, reserved1) - 16usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::reserved2"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, reserved2) - 24usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::reserved3"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, reserved3) - 32usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::reserved4"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, reserved4) - 40usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::reserved5"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, reserved5) - 48usize];
    ["Offset of field: hsa_amd_aie_ert_packet_s::payload_data"]
        [::core::mem::offset_of!(hsa_amd_aie_ert_packet_s, payload_data) - 56usize];
};
pub type hsa_amd_aie_ert_packet_t = hsa_amd_aie_ert_packet_s;
pub const HSA_STATUS_ERROR_INVALID_MEMORY_POOL: _bindgen_ty_3 = _bindgen_ty_3(40);
pub const HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: _bindgen_ty_3 = _bindgen_ty_3(41);
pub const HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION: _bindgen_ty_3 = _bindgen_ty_3(42);
pub const HSA_STATUS_ERROR_MEMORY_FAULT: _bindgen_ty_3 = _bindgen_ty_3(43);
pub const HSA_STATUS_CU_MASK_REDUCED: _bindgen_ty_3 = _bindgen_ty_3(44);
pub const HSA_STATUS_ERROR_OUT_OF_REGISTERS: _bindgen_ty_3 = _bindgen_ty_3(45);
pub const HSA_STATUS_ERROR_RESOURCE_BUSY: _bindgen_ty_3 = _bindgen_ty_3(46);
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct _bindgen_ty_3(pub ::core::ffi::c_uint);
impl hsa_amd_iommu_version_t {
    pub const HSA_IOMMU_SUPPORT_NONE: hsa_amd_iommu_version_t = hsa_amd_iommu_version_t(0);
    pub const HSA_IOMMU_SUPPORT_V2: hsa_amd_iommu_version_t = hsa_amd_iommu_version_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_iommu_version_t(pub ::core::ffi::c_uint);
impl hsa_amd_agent_info_s {
    pub const HSA_AMD_AGENT_INFO_CHIP_ID: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40960);
    pub const HSA_AMD_AGENT_INFO_CACHELINE_SIZE: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40961);
    pub const HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40962);
    pub const HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40963);
    pub const HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40964);
    pub const HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40965);
    pub const HSA_AMD_AGENT_INFO_BDFID: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40966);
    pub const HSA_AMD_AGENT_INFO_MEMORY_WIDTH: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40967);
    pub const HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40968);
    pub const HSA_AMD_AGENT_INFO_PRODUCT_NAME: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40969);
    pub const HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40970);
    pub const HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40971);
    pub const HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40972);
    pub const HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40973);
    pub const HSA_AMD_AGENT_INFO_HDP_FLUSH: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40974);
    pub const HSA_AMD_AGENT_INFO_DOMAIN: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40975);
    pub const HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40976);
    pub const HSA_AMD_AGENT_INFO_UUID: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40977);
    pub const HSA_AMD_AGENT_INFO_ASIC_REVISION: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40978);
    pub const HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40979);
    pub const HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40980);
    pub const HSA_AMD_AGENT_INFO_MEMORY_AVAIL: hsa_amd_agent_info_s = hsa_amd_agent_info_s(40981);
    pub const HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(40982);
    pub const HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41223);
    pub const HSA_AMD_AGENT_INFO_UCODE_VERSION: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41224);
    pub const HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(41225);
    pub const HSA_AMD_AGENT_INFO_NUM_SDMA_ENG: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41226);
    pub const HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(41227);
    pub const HSA_AMD_AGENT_INFO_IOMMU_SUPPORT: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41232);
    pub const HSA_AMD_AGENT_INFO_NUM_XCC: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41233);
    pub const HSA_AMD_AGENT_INFO_DRIVER_UID: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41234);
    pub const HSA_AMD_AGENT_INFO_NEAREST_CPU: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41235);
    pub const HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES: hsa_amd_agent_info_s =
        hsa_amd_agent_info_s(41236);
    pub const HSA_AMD_AGENT_INFO_AQL_EXTENSIONS: hsa_amd_agent_info_s = hsa_amd_agent_info_s(41237);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_agent_info_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_agent_info_s as hsa_amd_agent_info_t;
impl hsa_amd_agent_memory_properties_s {
    pub const HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU: hsa_amd_agent_memory_properties_s =
        hsa_amd_agent_memory_properties_s(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_agent_memory_properties_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_agent_memory_properties_s as hsa_amd_agent_memory_properties_t;
impl hsa_amd_sdma_engine_id {
    pub const HSA_AMD_SDMA_ENGINE_0: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(1);
    pub const HSA_AMD_SDMA_ENGINE_1: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(2);
    pub const HSA_AMD_SDMA_ENGINE_2: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(4);
    pub const HSA_AMD_SDMA_ENGINE_3: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(8);
    pub const HSA_AMD_SDMA_ENGINE_4: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(16);
    pub const HSA_AMD_SDMA_ENGINE_5: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(32);
    pub const HSA_AMD_SDMA_ENGINE_6: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(64);
    pub const HSA_AMD_SDMA_ENGINE_7: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(128);
    pub const HSA_AMD_SDMA_ENGINE_8: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(256);
    pub const HSA_AMD_SDMA_ENGINE_9: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(512);
    pub const HSA_AMD_SDMA_ENGINE_10: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(1024);
    pub const HSA_AMD_SDMA_ENGINE_11: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(2048);
    pub const HSA_AMD_SDMA_ENGINE_12: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(4096);
    pub const HSA_AMD_SDMA_ENGINE_13: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(8192);
    pub const HSA_AMD_SDMA_ENGINE_14: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(16384);
    pub const HSA_AMD_SDMA_ENGINE_15: hsa_amd_sdma_engine_id = hsa_amd_sdma_engine_id(32768);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_sdma_engine_id(pub ::core::ffi::c_uint);
pub use self::hsa_amd_sdma_engine_id as hsa_amd_sdma_engine_id_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_hdp_flush_s {
    pub HDP_MEM_FLUSH_CNTL: *mut u32,
    pub HDP_REG_FLUSH_CNTL: *mut u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_hdp_flush_s"][::core::mem::size_of::<hsa_amd_hdp_flush_s>() - 16usize];
    ["Alignment of hsa_amd_hdp_flush_s"][::core::mem::align_of::<hsa_amd_hdp_flush_s>() - 8usize];
    ["Offset of field: hsa_amd_hdp_flush_s::HDP_MEM_FLUSH_CNTL"]
        [::core::mem::offset_of!(hsa_amd_hdp_flush_s, HDP_MEM_FLUSH_CNTL) - 0usize];
    ["Offset of field: hsa_amd_hdp_flush_s::HDP_REG_FLUSH_CNTL"]
        [::core::mem::offset_of!(hsa_amd_hdp_flush_s, HDP_REG_FLUSH_CNTL) - 8usize];
};
impl Default for hsa_amd_hdp_flush_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_hdp_flush_t = hsa_amd_hdp_flush_s;
impl hsa_amd_region_info_s {
    pub const HSA_AMD_REGION_INFO_HOST_ACCESSIBLE: hsa_amd_region_info_s =
        hsa_amd_region_info_s(40960);
    pub const HSA_AMD_REGION_INFO_BASE: hsa_amd_region_info_s = hsa_amd_region_info_s(40961);
    pub const HSA_AMD_REGION_INFO_BUS_WIDTH: hsa_amd_region_info_s = hsa_amd_region_info_s(40962);
    pub const HSA_AMD_REGION_INFO_MAX_CLOCK_FREQUENCY: hsa_amd_region_info_s =
        hsa_amd_region_info_s(40963);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_region_info_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_region_info_s as hsa_amd_region_info_t;
impl hsa_amd_coherency_type_s {
    pub const HSA_AMD_COHERENCY_TYPE_COHERENT: hsa_amd_coherency_type_s =
        hsa_amd_coherency_type_s(0);
    pub const HSA_AMD_COHERENCY_TYPE_NONCOHERENT: hsa_amd_coherency_type_s =
        hsa_amd_coherency_type_s(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_coherency_type_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_coherency_type_s as hsa_amd_coherency_type_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_profiling_dispatch_time_s {
    pub start: u64,
    pub end: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_profiling_dispatch_time_s"]
        [::core::mem::size_of::<hsa_amd_profiling_dispatch_time_s>() - 16usize];
    ["Alignment of hsa_amd_profiling_dispatch_time_s"]
        [::core::mem::align_of::<hsa_amd_profiling_dispatch_time_s>() - 8usize];
    ["Offset of field: hsa_amd_profiling_dispatch_time_s::start"]
        [::core::mem::offset_of!(hsa_amd_profiling_dispatch_time_s, start) - 0usize];
    ["Offset of field: hsa_amd_profiling_dispatch_time_s::end"]
        [::core::mem::offset_of!(hsa_amd_profiling_dispatch_time_s, end) - 8usize];
};
pub type hsa_amd_profiling_dispatch_time_t = hsa_amd_profiling_dispatch_time_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_profiling_async_copy_time_s {
    pub start: u64,
    pub end: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_profiling_async_copy_time_s"]
        [::core::mem::size_of::<hsa_amd_profiling_async_copy_time_s>() - 16usize];
    ["Alignment of hsa_amd_profiling_async_copy_time_s"]
        [::core::mem::align_of::<hsa_amd_profiling_async_copy_time_s>() - 8usize];
    ["Offset of field: hsa_amd_profiling_async_copy_time_s::start"]
        [::core::mem::offset_of!(hsa_amd_profiling_async_copy_time_s, start) - 0usize];
    ["Offset of field: hsa_amd_profiling_async_copy_time_s::end"]
        [::core::mem::offset_of!(hsa_amd_profiling_async_copy_time_s, end) - 8usize];
};
pub type hsa_amd_profiling_async_copy_time_t = hsa_amd_profiling_async_copy_time_s;
impl hsa_amd_signal_attribute_t {
    pub const HSA_AMD_SIGNAL_AMD_GPU_ONLY: hsa_amd_signal_attribute_t =
        hsa_amd_signal_attribute_t(1);
    pub const HSA_AMD_SIGNAL_IPC: hsa_amd_signal_attribute_t = hsa_amd_signal_attribute_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_signal_attribute_t(pub ::core::ffi::c_uint);
pub type hsa_amd_signal_handler = ::core::option::Option<
    unsafe extern "C-unwind" fn(value: hsa_signal_value_t, arg: *mut ::core::ffi::c_void) -> bool,
>;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_image_descriptor_s {
    pub version: u32,
    pub deviceID: u32,
    pub data: [u32; 1usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_image_descriptor_s"]
        [::core::mem::size_of::<hsa_amd_image_descriptor_s>() - 12usize];
    ["Alignment of hsa_amd_image_descriptor_s"]
        [::core::mem::align_of::<hsa_amd_image_descriptor_s>() - 4usize];
    ["Offset of field: hsa_amd_image_descriptor_s::version"]
        [::core::mem::offset_of!(hsa_amd_image_descriptor_s, version) - 0usize];
    ["Offset of field: hsa_amd_image_descriptor_s::deviceID"]
        [::core::mem::offset_of!(hsa_amd_image_descriptor_s, deviceID) - 4usize];
    ["Offset of field: hsa_amd_image_descriptor_s::data"]
        [::core::mem::offset_of!(hsa_amd_image_descriptor_s, data) - 8usize];
};
pub type hsa_amd_image_descriptor_t = hsa_amd_image_descriptor_s;
impl hsa_amd_segment_t {
    pub const HSA_AMD_SEGMENT_GLOBAL: hsa_amd_segment_t = hsa_amd_segment_t(0);
    pub const HSA_AMD_SEGMENT_READONLY: hsa_amd_segment_t = hsa_amd_segment_t(1);
    pub const HSA_AMD_SEGMENT_PRIVATE: hsa_amd_segment_t = hsa_amd_segment_t(2);
    pub const HSA_AMD_SEGMENT_GROUP: hsa_amd_segment_t = hsa_amd_segment_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_segment_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_memory_pool_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_memory_pool_s"][::core::mem::size_of::<hsa_amd_memory_pool_s>() - 8usize];
    ["Alignment of hsa_amd_memory_pool_s"]
        [::core::mem::align_of::<hsa_amd_memory_pool_s>() - 8usize];
    ["Offset of field: hsa_amd_memory_pool_s::handle"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_s, handle) - 0usize];
};
pub type hsa_amd_memory_pool_t = hsa_amd_memory_pool_s;
impl hsa_amd_memory_pool_global_flag_s {
    pub const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT: hsa_amd_memory_pool_global_flag_s =
        hsa_amd_memory_pool_global_flag_s(1);
    pub const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED: hsa_amd_memory_pool_global_flag_s =
        hsa_amd_memory_pool_global_flag_s(2);
    pub const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED: hsa_amd_memory_pool_global_flag_s =
        hsa_amd_memory_pool_global_flag_s(4);
    pub const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED:
        hsa_amd_memory_pool_global_flag_s = hsa_amd_memory_pool_global_flag_s(8);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_pool_global_flag_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_memory_pool_global_flag_s as hsa_amd_memory_pool_global_flag_t;
impl hsa_amd_memory_pool_location_s {
    pub const HSA_AMD_MEMORY_POOL_LOCATION_CPU: hsa_amd_memory_pool_location_s =
        hsa_amd_memory_pool_location_s(0);
    pub const HSA_AMD_MEMORY_POOL_LOCATION_GPU: hsa_amd_memory_pool_location_s =
        hsa_amd_memory_pool_location_s(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_pool_location_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_memory_pool_location_s as hsa_amd_memory_pool_location_t;
impl hsa_amd_memory_pool_info_t {
    pub const HSA_AMD_MEMORY_POOL_INFO_SEGMENT: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(0);
    pub const HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(1);
    pub const HSA_AMD_MEMORY_POOL_INFO_SIZE: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(2);
    pub const HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(5);
    pub const HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(6);
    pub const HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(7);
    pub const HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(15);
    pub const HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(16);
    pub const HSA_AMD_MEMORY_POOL_INFO_LOCATION: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(17);
    pub const HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE: hsa_amd_memory_pool_info_t =
        hsa_amd_memory_pool_info_t(18);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_pool_info_t(pub ::core::ffi::c_uint);
impl hsa_amd_memory_pool_flag_s {
    pub const HSA_AMD_MEMORY_POOL_STANDARD_FLAG: hsa_amd_memory_pool_flag_s =
        hsa_amd_memory_pool_flag_s(0);
    pub const HSA_AMD_MEMORY_POOL_PCIE_FLAG: hsa_amd_memory_pool_flag_s =
        hsa_amd_memory_pool_flag_s(1);
    pub const HSA_AMD_MEMORY_POOL_CONTIGUOUS_FLAG: hsa_amd_memory_pool_flag_s =
        hsa_amd_memory_pool_flag_s(2);
    pub const HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG: hsa_amd_memory_pool_flag_s =
        hsa_amd_memory_pool_flag_s(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_pool_flag_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_memory_pool_flag_s as hsa_amd_memory_pool_flag_t;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_pitched_ptr_s {
    pub base: *mut ::core::ffi::c_void,
    pub pitch: usize,
    pub slice: usize,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_pitched_ptr_s"][::core::mem::size_of::<hsa_pitched_ptr_s>() - 24usize];
    ["Alignment of hsa_pitched_ptr_s"][::core::mem::align_of::<hsa_pitched_ptr_s>() - 8usize];
    ["Offset of field: hsa_pitched_ptr_s::base"]
        [::core::mem::offset_of!(hsa_pitched_ptr_s, base) - 0usize];
    ["Offset of field: hsa_pitched_ptr_s::pitch"]
        [::core::mem::offset_of!(hsa_pitched_ptr_s, pitch) - 8usize];
    ["Offset of field: hsa_pitched_ptr_s::slice"]
        [::core::mem::offset_of!(hsa_pitched_ptr_s, slice) - 16usize];
};
impl Default for hsa_pitched_ptr_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_pitched_ptr_t = hsa_pitched_ptr_s;
impl hsa_amd_copy_direction_t {
    pub const hsaHostToHost: hsa_amd_copy_direction_t = hsa_amd_copy_direction_t(0);
    pub const hsaHostToDevice: hsa_amd_copy_direction_t = hsa_amd_copy_direction_t(1);
    pub const hsaDeviceToHost: hsa_amd_copy_direction_t = hsa_amd_copy_direction_t(2);
    pub const hsaDeviceToDevice: hsa_amd_copy_direction_t = hsa_amd_copy_direction_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_copy_direction_t(pub ::core::ffi::c_uint);
impl hsa_amd_memory_pool_access_t {
    pub const HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED: hsa_amd_memory_pool_access_t =
        hsa_amd_memory_pool_access_t(0);
    pub const HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT: hsa_amd_memory_pool_access_t =
        hsa_amd_memory_pool_access_t(1);
    pub const HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT: hsa_amd_memory_pool_access_t =
        hsa_amd_memory_pool_access_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_pool_access_t(pub ::core::ffi::c_uint);
impl hsa_amd_link_info_type_t {
    pub const HSA_AMD_LINK_INFO_TYPE_HYPERTRANSPORT: hsa_amd_link_info_type_t =
        hsa_amd_link_info_type_t(0);
    pub const HSA_AMD_LINK_INFO_TYPE_QPI: hsa_amd_link_info_type_t = hsa_amd_link_info_type_t(1);
    pub const HSA_AMD_LINK_INFO_TYPE_PCIE: hsa_amd_link_info_type_t = hsa_amd_link_info_type_t(2);
    pub const HSA_AMD_LINK_INFO_TYPE_INFINBAND: hsa_amd_link_info_type_t =
        hsa_amd_link_info_type_t(3);
    pub const HSA_AMD_LINK_INFO_TYPE_XGMI: hsa_amd_link_info_type_t = hsa_amd_link_info_type_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_link_info_type_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_memory_pool_link_info_s {
    pub min_latency: u32,
    pub max_latency: u32,
    pub min_bandwidth: u32,
    pub max_bandwidth: u32,
    pub atomic_support_32bit: bool,
    pub atomic_support_64bit: bool,
    pub coherent_support: bool,
    pub link_type: hsa_amd_link_info_type_t,
    pub numa_distance: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_memory_pool_link_info_s"]
        [::core::mem::size_of::<hsa_amd_memory_pool_link_info_s>() - 28usize];
    ["Alignment of hsa_amd_memory_pool_link_info_s"]
        [::core::mem::align_of::<hsa_amd_memory_pool_link_info_s>() - 4usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::min_latency"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, min_latency) - 0usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::max_latency"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, max_latency) - 4usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::min_bandwidth"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, min_bandwidth) - 8usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::max_bandwidth"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, max_bandwidth) - 12usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::atomic_support_32bit"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, atomic_support_32bit) - 16usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::atomic_support_64bit"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, atomic_support_64bit) - 17usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::coherent_support"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, coherent_support) - 18usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::link_type"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, link_type) - 20usize];
    ["Offset of field: hsa_amd_memory_pool_link_info_s::numa_distance"]
        [::core::mem::offset_of!(hsa_amd_memory_pool_link_info_s, numa_distance) - 24usize];
};
impl Default for hsa_amd_memory_pool_link_info_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_memory_pool_link_info_t = hsa_amd_memory_pool_link_info_s;
impl hsa_amd_agent_memory_pool_info_t {
    pub const HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS: hsa_amd_agent_memory_pool_info_t =
        hsa_amd_agent_memory_pool_info_t(0);
    pub const HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS: hsa_amd_agent_memory_pool_info_t =
        hsa_amd_agent_memory_pool_info_t(1);
    pub const HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO: hsa_amd_agent_memory_pool_info_t =
        hsa_amd_agent_memory_pool_info_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_agent_memory_pool_info_t(pub ::core::ffi::c_uint);
impl hsa_amd_pointer_type_t {
    pub const HSA_EXT_POINTER_TYPE_UNKNOWN: hsa_amd_pointer_type_t = hsa_amd_pointer_type_t(0);
    pub const HSA_EXT_POINTER_TYPE_HSA: hsa_amd_pointer_type_t = hsa_amd_pointer_type_t(1);
    pub const HSA_EXT_POINTER_TYPE_LOCKED: hsa_amd_pointer_type_t = hsa_amd_pointer_type_t(2);
    pub const HSA_EXT_POINTER_TYPE_GRAPHICS: hsa_amd_pointer_type_t = hsa_amd_pointer_type_t(3);
    pub const HSA_EXT_POINTER_TYPE_IPC: hsa_amd_pointer_type_t = hsa_amd_pointer_type_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_pointer_type_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_pointer_info_s {
    pub size: u32,
    pub type_: hsa_amd_pointer_type_t,
    pub agentBaseAddress: *mut ::core::ffi::c_void,
    pub hostBaseAddress: *mut ::core::ffi::c_void,
    pub sizeInBytes: usize,
    pub userData: *mut ::core::ffi::c_void,
    pub agentOwner: hsa_agent_t,
    pub global_flags: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_pointer_info_s"][::core::mem::size_of::<hsa_amd_pointer_info_s>() - 56usize];
    ["Alignment of hsa_amd_pointer_info_s"]
        [::core::mem::align_of::<hsa_amd_pointer_info_s>() - 8usize];
    ["Offset of field: hsa_amd_pointer_info_s::size"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, size) - 0usize];
    ["Offset of field: hsa_amd_pointer_info_s::type_"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, type_) - 4usize];
    ["Offset of field: hsa_amd_pointer_info_s::agentBaseAddress"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, agentBaseAddress) - 8usize];
    ["Offset of field: hsa_amd_pointer_info_s::hostBaseAddress"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, hostBaseAddress) - 16usize];
    ["Offset of field: hsa_amd_pointer_info_s::sizeInBytes"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, sizeInBytes) - 24usize];
    ["Offset of field: hsa_amd_pointer_info_s::userData"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, userData) - 32usize];
    ["Offset of field: hsa_amd_pointer_info_s::agentOwner"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, agentOwner) - 40usize];
    ["Offset of field: hsa_amd_pointer_info_s::global_flags"]
        [::core::mem::offset_of!(hsa_amd_pointer_info_s, global_flags) - 48usize];
};
impl Default for hsa_amd_pointer_info_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_pointer_info_t = hsa_amd_pointer_info_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_ipc_memory_s {
    pub handle: [u32; 8usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_ipc_memory_s"][::core::mem::size_of::<hsa_amd_ipc_memory_s>() - 32usize];
    ["Alignment of hsa_amd_ipc_memory_s"][::core::mem::align_of::<hsa_amd_ipc_memory_s>() - 4usize];
    ["Offset of field: hsa_amd_ipc_memory_s::handle"]
        [::core::mem::offset_of!(hsa_amd_ipc_memory_s, handle) - 0usize];
};
pub type hsa_amd_ipc_memory_t = hsa_amd_ipc_memory_s;
pub type hsa_amd_ipc_signal_t = hsa_amd_ipc_memory_t;
impl hsa_amd_event_type_s {
    pub const HSA_AMD_GPU_MEMORY_FAULT_EVENT: hsa_amd_event_type_s = hsa_amd_event_type_s(0);
    pub const HSA_AMD_GPU_HW_EXCEPTION_EVENT: hsa_amd_event_type_s = hsa_amd_event_type_s(1);
    pub const HSA_AMD_GPU_MEMORY_ERROR_EVENT: hsa_amd_event_type_s = hsa_amd_event_type_s(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_event_type_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_event_type_s as hsa_amd_event_type_t;
impl hsa_amd_memory_fault_reason_t {
    pub const HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(1);
    pub const HSA_AMD_MEMORY_FAULT_READ_ONLY: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(2);
    pub const HSA_AMD_MEMORY_FAULT_NX: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(4);
    pub const HSA_AMD_MEMORY_FAULT_HOST_ONLY: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(8);
    pub const HSA_AMD_MEMORY_FAULT_DRAMECC: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(16);
    pub const HSA_AMD_MEMORY_FAULT_IMPRECISE: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(32);
    pub const HSA_AMD_MEMORY_FAULT_SRAMECC: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(64);
    pub const HSA_AMD_MEMORY_FAULT_HANG: hsa_amd_memory_fault_reason_t =
        hsa_amd_memory_fault_reason_t(2147483648);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_fault_reason_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_gpu_memory_fault_info_s {
    pub agent: hsa_agent_t,
    pub virtual_address: u64,
    pub fault_reason_mask: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_gpu_memory_fault_info_s"]
        [::core::mem::size_of::<hsa_amd_gpu_memory_fault_info_s>() - 24usize];
    ["Alignment of hsa_amd_gpu_memory_fault_info_s"]
        [::core::mem::align_of::<hsa_amd_gpu_memory_fault_info_s>() - 8usize];
    ["Offset of field: hsa_amd_gpu_memory_fault_info_s::agent"]
        [::core::mem::offset_of!(hsa_amd_gpu_memory_fault_info_s, agent) - 0usize];
    ["Offset of field: hsa_amd_gpu_memory_fault_info_s::virtual_address"]
        [::core::mem::offset_of!(hsa_amd_gpu_memory_fault_info_s, virtual_address) - 8usize];
    ["Offset of field: hsa_amd_gpu_memory_fault_info_s::fault_reason_mask"]
        [::core::mem::offset_of!(hsa_amd_gpu_memory_fault_info_s, fault_reason_mask) - 16usize];
};
pub type hsa_amd_gpu_memory_fault_info_t = hsa_amd_gpu_memory_fault_info_s;
impl hsa_amd_memory_error_reason_t {
    pub const HSA_AMD_MEMORY_ERROR_MEMORY_IN_USE: hsa_amd_memory_error_reason_t =
        hsa_amd_memory_error_reason_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_error_reason_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_gpu_memory_error_info_s {
    pub agent: hsa_agent_t,
    pub virtual_address: u64,
    pub error_reason_mask: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_gpu_memory_error_info_s"]
        [::core::mem::size_of::<hsa_amd_gpu_memory_error_info_s>() - 24usize];
    ["Alignment of hsa_amd_gpu_memory_error_info_s"]
        [::core::mem::align_of::<hsa_amd_gpu_memory_error_info_s>() - 8usize];
    ["Offset of field: hsa_amd_gpu_memory_error_info_s::agent"]
        [::core::mem::offset_of!(hsa_amd_gpu_memory_error_info_s, agent) - 0usize];
    ["Offset of field: hsa_amd_gpu_memory_error_info_s::virtual_address"]
        [::core::mem::offset_of!(hsa_amd_gpu_memory_error_info_s, virtual_address) - 8usize];
    ["Offset of field: hsa_amd_gpu_memory_error_info_s::error_reason_mask"]
        [::core::mem::offset_of!(hsa_amd_gpu_memory_error_info_s, error_reason_mask) - 16usize];
};
pub type hsa_amd_gpu_memory_error_info_t = hsa_amd_gpu_memory_error_info_s;
impl hsa_amd_hw_exception_reset_type_t {
    pub const HSA_AMD_HW_EXCEPTION_RESET_TYPE_OTHER: hsa_amd_hw_exception_reset_type_t =
        hsa_amd_hw_exception_reset_type_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_hw_exception_reset_type_t(pub ::core::ffi::c_uint);
impl hsa_amd_hw_exception_reset_cause_t {
    pub const HSA_AMD_HW_EXCEPTION_CAUSE_GPU_HANG: hsa_amd_hw_exception_reset_cause_t =
        hsa_amd_hw_exception_reset_cause_t(1);
    pub const HSA_AMD_HW_EXCEPTION_CAUSE_ECC: hsa_amd_hw_exception_reset_cause_t =
        hsa_amd_hw_exception_reset_cause_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_hw_exception_reset_cause_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_gpu_hw_exception_info_s {
    pub agent: hsa_agent_t,
    pub reset_type: hsa_amd_hw_exception_reset_type_t,
    pub reset_cause: hsa_amd_hw_exception_reset_cause_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_gpu_hw_exception_info_s"]
        [::core::mem::size_of::<hsa_amd_gpu_hw_exception_info_s>() - 16usize];
    ["Alignment of hsa_amd_gpu_hw_exception_info_s"]
        [::core::mem::align_of::<hsa_amd_gpu_hw_exception_info_s>() - 8usize];
    ["Offset of field: hsa_amd_gpu_hw_exception_info_s::agent"]
        [::core::mem::offset_of!(hsa_amd_gpu_hw_exception_info_s, agent) - 0usize];
    ["Offset of field: hsa_amd_gpu_hw_exception_info_s::reset_type"]
        [::core::mem::offset_of!(hsa_amd_gpu_hw_exception_info_s, reset_type) - 8usize];
    ["Offset of field: hsa_amd_gpu_hw_exception_info_s::reset_cause"]
        [::core::mem::offset_of!(hsa_amd_gpu_hw_exception_info_s, reset_cause) - 12usize];
};
impl Default for hsa_amd_gpu_hw_exception_info_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_gpu_hw_exception_info_t = hsa_amd_gpu_hw_exception_info_s;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct hsa_amd_event_s {
    pub event_type: hsa_amd_event_type_t,
    pub __bindgen_anon_1: hsa_amd_event_s__bindgen_ty_1,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union hsa_amd_event_s__bindgen_ty_1 {
    pub memory_fault: hsa_amd_gpu_memory_fault_info_t,
    pub hw_exception: hsa_amd_gpu_hw_exception_info_t,
    pub memory_error: hsa_amd_gpu_memory_error_info_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_s__bindgen_ty_1"]
        [::core::mem::size_of::<hsa_amd_event_s__bindgen_ty_1>() - 24usize];
    ["Alignment of hsa_amd_event_s__bindgen_ty_1"]
        [::core::mem::align_of::<hsa_amd_event_s__bindgen_ty_1>() - 8usize];
    ["Offset of field: hsa_amd_event_s__bindgen_ty_1::memory_fault"]
        [::core::mem::offset_of!(hsa_amd_event_s__bindgen_ty_1, memory_fault) - 0usize];
    ["Offset of field: hsa_amd_event_s__bindgen_ty_1::hw_exception"]
        [::core::mem::offset_of!(hsa_amd_event_s__bindgen_ty_1, hw_exception) - 0usize];
    ["Offset of field: hsa_amd_event_s__bindgen_ty_1::memory_error"]
        [::core::mem::offset_of!(hsa_amd_event_s__bindgen_ty_1, memory_error) - 0usize];
};
impl Default for hsa_amd_event_s__bindgen_ty_1 {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_s"][::core::mem::size_of::<hsa_amd_event_s>() - 32usize];
    ["Alignment of hsa_amd_event_s"][::core::mem::align_of::<hsa_amd_event_s>() - 8usize];
    ["Offset of field: hsa_amd_event_s::event_type"]
        [::core::mem::offset_of!(hsa_amd_event_s, event_type) - 0usize];
};
impl Default for hsa_amd_event_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_event_t = hsa_amd_event_s;
pub type hsa_amd_system_event_callback_t = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        event: *const hsa_amd_event_t,
        data: *mut ::core::ffi::c_void,
    ) -> hsa_status_t,
>;
impl hsa_amd_queue_priority_s {
    pub const HSA_AMD_QUEUE_PRIORITY_LOW: hsa_amd_queue_priority_s = hsa_amd_queue_priority_s(0);
    pub const HSA_AMD_QUEUE_PRIORITY_NORMAL: hsa_amd_queue_priority_s = hsa_amd_queue_priority_s(1);
    pub const HSA_AMD_QUEUE_PRIORITY_HIGH: hsa_amd_queue_priority_s = hsa_amd_queue_priority_s(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_queue_priority_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_queue_priority_s as hsa_amd_queue_priority_t;
pub type hsa_amd_deallocation_callback_t = ::core::option::Option<
    unsafe extern "C-unwind" fn(ptr: *mut ::core::ffi::c_void, user_data: *mut ::core::ffi::c_void),
>;
impl hsa_amd_svm_model_s {
    pub const HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED: hsa_amd_svm_model_s = hsa_amd_svm_model_s(0);
    pub const HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED: hsa_amd_svm_model_s = hsa_amd_svm_model_s(1);
    pub const HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE: hsa_amd_svm_model_s = hsa_amd_svm_model_s(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_svm_model_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_svm_model_s as hsa_amd_svm_model_t;
impl hsa_amd_svm_attribute_s {
    pub const HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG: hsa_amd_svm_attribute_s = hsa_amd_svm_attribute_s(0);
    pub const HSA_AMD_SVM_ATTRIB_READ_ONLY: hsa_amd_svm_attribute_s = hsa_amd_svm_attribute_s(1);
    pub const HSA_AMD_SVM_ATTRIB_HIVE_LOCAL: hsa_amd_svm_attribute_s = hsa_amd_svm_attribute_s(2);
    pub const HSA_AMD_SVM_ATTRIB_MIGRATION_GRANULARITY: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(3);
    pub const HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(4);
    pub const HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(5);
    pub const HSA_AMD_SVM_ATTRIB_READ_MOSTLY: hsa_amd_svm_attribute_s = hsa_amd_svm_attribute_s(6);
    pub const HSA_AMD_SVM_ATTRIB_GPU_EXEC: hsa_amd_svm_attribute_s = hsa_amd_svm_attribute_s(7);
    pub const HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(512);
    pub const HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(513);
    pub const HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(514);
    pub const HSA_AMD_SVM_ATTRIB_ACCESS_QUERY: hsa_amd_svm_attribute_s =
        hsa_amd_svm_attribute_s(515);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_svm_attribute_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_svm_attribute_s as hsa_amd_svm_attribute_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_svm_attribute_pair_s {
    pub attribute: u64,
    pub value: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_svm_attribute_pair_s"]
        [::core::mem::size_of::<hsa_amd_svm_attribute_pair_s>() - 16usize];
    ["Alignment of hsa_amd_svm_attribute_pair_s"]
        [::core::mem::align_of::<hsa_amd_svm_attribute_pair_s>() - 8usize];
    ["Offset of field: hsa_amd_svm_attribute_pair_s::attribute"]
        [::core::mem::offset_of!(hsa_amd_svm_attribute_pair_s, attribute) - 0usize];
    ["Offset of field: hsa_amd_svm_attribute_pair_s::value"]
        [::core::mem::offset_of!(hsa_amd_svm_attribute_pair_s, value) - 8usize];
};
pub type hsa_amd_svm_attribute_pair_t = hsa_amd_svm_attribute_pair_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_amd_vmem_alloc_handle_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_vmem_alloc_handle_s"]
        [::core::mem::size_of::<hsa_amd_vmem_alloc_handle_s>() - 8usize];
    ["Alignment of hsa_amd_vmem_alloc_handle_s"]
        [::core::mem::align_of::<hsa_amd_vmem_alloc_handle_s>() - 8usize];
    ["Offset of field: hsa_amd_vmem_alloc_handle_s::handle"]
        [::core::mem::offset_of!(hsa_amd_vmem_alloc_handle_s, handle) - 0usize];
};
pub type hsa_amd_vmem_alloc_handle_t = hsa_amd_vmem_alloc_handle_s;
impl hsa_amd_memory_type_t {
    pub const MEMORY_TYPE_NONE: hsa_amd_memory_type_t = hsa_amd_memory_type_t(0);
    pub const MEMORY_TYPE_PINNED: hsa_amd_memory_type_t = hsa_amd_memory_type_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_memory_type_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_memory_access_desc_s {
    pub permissions: hsa_access_permission_t,
    pub agent_handle: hsa_agent_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_memory_access_desc_s"]
        [::core::mem::size_of::<hsa_amd_memory_access_desc_s>() - 16usize];
    ["Alignment of hsa_amd_memory_access_desc_s"]
        [::core::mem::align_of::<hsa_amd_memory_access_desc_s>() - 8usize];
    ["Offset of field: hsa_amd_memory_access_desc_s::permissions"]
        [::core::mem::offset_of!(hsa_amd_memory_access_desc_s, permissions) - 0usize];
    ["Offset of field: hsa_amd_memory_access_desc_s::agent_handle"]
        [::core::mem::offset_of!(hsa_amd_memory_access_desc_s, agent_handle) - 8usize];
};
impl Default for hsa_amd_memory_access_desc_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_memory_access_desc_t = hsa_amd_memory_access_desc_s;
impl hsa_queue_info_attribute_t {
    pub const HSA_AMD_QUEUE_INFO_AGENT: hsa_queue_info_attribute_t = hsa_queue_info_attribute_t(0);
    pub const HSA_AMD_QUEUE_INFO_DOORBELL_ID: hsa_queue_info_attribute_t =
        hsa_queue_info_attribute_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_queue_info_attribute_t(pub ::core::ffi::c_uint);
impl hsa_amd_log_flag_s {
    pub const HSA_AMD_LOG_FLAG_BLIT_KERNEL_PKTS: hsa_amd_log_flag_s = hsa_amd_log_flag_s(0);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_log_flag_s(pub ::core::ffi::c_uint);
pub use self::hsa_amd_log_flag_s as hsa_amd_log_flag_t;
#[repr(C)]
#[derive(Debug)]
pub struct BrigModuleHeader {
    _unused: [u8; 0],
}
pub type BrigModule_t = *mut BrigModuleHeader;
pub const HSA_EXT_STATUS_ERROR_INVALID_PROGRAM: _bindgen_ty_4 = _bindgen_ty_4(8192);
pub const HSA_EXT_STATUS_ERROR_INVALID_MODULE: _bindgen_ty_4 = _bindgen_ty_4(8193);
pub const HSA_EXT_STATUS_ERROR_INCOMPATIBLE_MODULE: _bindgen_ty_4 = _bindgen_ty_4(8194);
pub const HSA_EXT_STATUS_ERROR_MODULE_ALREADY_INCLUDED: _bindgen_ty_4 = _bindgen_ty_4(8195);
pub const HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH: _bindgen_ty_4 = _bindgen_ty_4(8196);
pub const HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED: _bindgen_ty_4 = _bindgen_ty_4(8197);
pub const HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH: _bindgen_ty_4 = _bindgen_ty_4(8198);
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct _bindgen_ty_4(pub ::core::ffi::c_uint);
pub type hsa_ext_module_t = BrigModule_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_program_s {
    pub handle: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_program_s"][::core::mem::size_of::<hsa_ext_program_s>() - 8usize];
    ["Alignment of hsa_ext_program_s"][::core::mem::align_of::<hsa_ext_program_s>() - 8usize];
    ["Offset of field: hsa_ext_program_s::handle"]
        [::core::mem::offset_of!(hsa_ext_program_s, handle) - 0usize];
};
pub type hsa_ext_program_t = hsa_ext_program_s;
impl hsa_ext_program_info_t {
    pub const HSA_EXT_PROGRAM_INFO_MACHINE_MODEL: hsa_ext_program_info_t =
        hsa_ext_program_info_t(0);
    pub const HSA_EXT_PROGRAM_INFO_PROFILE: hsa_ext_program_info_t = hsa_ext_program_info_t(1);
    pub const HSA_EXT_PROGRAM_INFO_DEFAULT_FLOAT_ROUNDING_MODE: hsa_ext_program_info_t =
        hsa_ext_program_info_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_program_info_t(pub ::core::ffi::c_uint);
impl hsa_ext_finalizer_call_convention_t {
    pub const HSA_EXT_FINALIZER_CALL_CONVENTION_AUTO: hsa_ext_finalizer_call_convention_t =
        hsa_ext_finalizer_call_convention_t(-1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ext_finalizer_call_convention_t(pub ::core::ffi::c_int);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_ext_control_directives_s {
    pub control_directives_mask: u64,
    pub break_exceptions_mask: u16,
    pub detect_exceptions_mask: u16,
    pub max_dynamic_group_size: u32,
    pub max_flat_grid_size: u64,
    pub max_flat_workgroup_size: u32,
    pub reserved1: u32,
    pub required_grid_size: [u64; 3usize],
    pub required_workgroup_size: hsa_dim3_t,
    pub required_dim: u8,
    pub reserved2: [u8; 75usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_control_directives_s"]
        [::core::mem::size_of::<hsa_ext_control_directives_s>() - 144usize];
    ["Alignment of hsa_ext_control_directives_s"]
        [::core::mem::align_of::<hsa_ext_control_directives_s>() - 8usize];
    ["Offset of field: hsa_ext_control_directives_s::control_directives_mask"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, control_directives_mask) - 0usize];
    ["Offset of field: hsa_ext_control_directives_s::break_exceptions_mask"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, break_exceptions_mask) - 8usize];
    ["Offset of field: hsa_ext_control_directives_s::detect_exceptions_mask"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, detect_exceptions_mask) - 10usize];
    ["Offset of field: hsa_ext_control_directives_s::max_dynamic_group_size"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, max_dynamic_group_size) - 12usize];
    ["Offset of field: hsa_ext_control_directives_s::max_flat_grid_size"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, max_flat_grid_size) - 16usize];
    ["Offset of field: hsa_ext_control_directives_s::max_flat_workgroup_size"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, max_flat_workgroup_size) - 24usize];
    ["Offset of field: hsa_ext_control_directives_s::reserved1"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, reserved1) - 28usize];
    ["Offset of field: hsa_ext_control_directives_s::required_grid_size"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, required_grid_size) - 32usize];
    ["Offset of field: hsa_ext_control_directives_s::required_workgroup_size"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, required_workgroup_size) - 56usize];
    ["Offset of field: hsa_ext_control_directives_s::required_dim"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, required_dim) - 68usize];
    ["Offset of field: hsa_ext_control_directives_s::reserved2"]
        [::core::mem::offset_of!(hsa_ext_control_directives_s, reserved2) - 69usize];
};
impl Default for hsa_ext_control_directives_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_ext_control_directives_t = hsa_ext_control_directives_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ext_finalizer_1_00_pfn_s {
    pub hsa_ext_program_create: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            machine_model: hsa_machine_model_t,
            profile: hsa_profile_t,
            default_float_rounding_mode: hsa_default_float_rounding_mode_t,
            options: *const ::core::ffi::c_char,
            program: *mut hsa_ext_program_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_destroy: ::core::option::Option<
        unsafe extern "C-unwind" fn(program: hsa_ext_program_t) -> hsa_status_t,
    >,
    pub hsa_ext_program_add_module: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            program: hsa_ext_program_t,
            module: hsa_ext_module_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_iterate_modules: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            program: hsa_ext_program_t,
            callback: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    program: hsa_ext_program_t,
                    module: hsa_ext_module_t,
                    data: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            data: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_get_info: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            program: hsa_ext_program_t,
            attribute: hsa_ext_program_info_t,
            value: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_finalize: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            program: hsa_ext_program_t,
            isa: hsa_isa_t,
            call_convention: i32,
            control_directives: hsa_ext_control_directives_t,
            options: *const ::core::ffi::c_char,
            code_object_type: hsa_code_object_type_t,
            code_object: *mut hsa_code_object_t,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ext_finalizer_1_00_pfn_s"]
        [::core::mem::size_of::<hsa_ext_finalizer_1_00_pfn_s>() - 48usize];
    ["Alignment of hsa_ext_finalizer_1_00_pfn_s"]
        [::core::mem::align_of::<hsa_ext_finalizer_1_00_pfn_s>() - 8usize];
    ["Offset of field: hsa_ext_finalizer_1_00_pfn_s::hsa_ext_program_create"]
        [::core::mem::offset_of!(hsa_ext_finalizer_1_00_pfn_s, hsa_ext_program_create) - 0usize];
    ["Offset of field: hsa_ext_finalizer_1_00_pfn_s::hsa_ext_program_destroy"]
        [::core::mem::offset_of!(hsa_ext_finalizer_1_00_pfn_s, hsa_ext_program_destroy) - 8usize];
    ["Offset of field: hsa_ext_finalizer_1_00_pfn_s::hsa_ext_program_add_module"][::core::mem::offset_of!(
        hsa_ext_finalizer_1_00_pfn_s,
        hsa_ext_program_add_module
    ) - 16usize];
    ["Offset of field: hsa_ext_finalizer_1_00_pfn_s::hsa_ext_program_iterate_modules"][::core::mem::offset_of!(
        hsa_ext_finalizer_1_00_pfn_s,
        hsa_ext_program_iterate_modules
    ) - 24usize];
    ["Offset of field: hsa_ext_finalizer_1_00_pfn_s::hsa_ext_program_get_info"]
        [::core::mem::offset_of!(hsa_ext_finalizer_1_00_pfn_s, hsa_ext_program_get_info) - 32usize];
    ["Offset of field: hsa_ext_finalizer_1_00_pfn_s::hsa_ext_program_finalize"]
        [::core::mem::offset_of!(hsa_ext_finalizer_1_00_pfn_s, hsa_ext_program_finalize) - 40usize];
};
pub type hsa_ext_finalizer_1_00_pfn_t = hsa_ext_finalizer_1_00_pfn_s;
impl hsa_amd_event_scratch_alloc_flag_t {
    pub const HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_NONE: hsa_amd_event_scratch_alloc_flag_t =
        hsa_amd_event_scratch_alloc_flag_t(0);
    pub const HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_USE_ONCE: hsa_amd_event_scratch_alloc_flag_t =
        hsa_amd_event_scratch_alloc_flag_t(1);
    pub const HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_ALT: hsa_amd_event_scratch_alloc_flag_t =
        hsa_amd_event_scratch_alloc_flag_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_event_scratch_alloc_flag_t(pub ::core::ffi::c_uint);
impl hsa_amd_tool_event_kind_t {
    pub const HSA_AMD_TOOL_EVENT_MIN: hsa_amd_tool_event_kind_t = hsa_amd_tool_event_kind_t(0);
    pub const HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_START: hsa_amd_tool_event_kind_t =
        hsa_amd_tool_event_kind_t(1);
    pub const HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END: hsa_amd_tool_event_kind_t =
        hsa_amd_tool_event_kind_t(2);
    pub const HSA_AMD_TOOL_EVENT_SCRATCH_FREE_START: hsa_amd_tool_event_kind_t =
        hsa_amd_tool_event_kind_t(3);
    pub const HSA_AMD_TOOL_EVENT_SCRATCH_FREE_END: hsa_amd_tool_event_kind_t =
        hsa_amd_tool_event_kind_t(4);
    pub const HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_START: hsa_amd_tool_event_kind_t =
        hsa_amd_tool_event_kind_t(5);
    pub const HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_END: hsa_amd_tool_event_kind_t =
        hsa_amd_tool_event_kind_t(6);
    pub const HSA_AMD_TOOL_EVENT_MAX: hsa_amd_tool_event_kind_t = hsa_amd_tool_event_kind_t(7);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_amd_tool_event_kind_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_tool_event_none_t {
    pub kind: hsa_amd_tool_event_kind_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_tool_event_none_t"]
        [::core::mem::size_of::<hsa_amd_tool_event_none_t>() - 4usize];
    ["Alignment of hsa_amd_tool_event_none_t"]
        [::core::mem::align_of::<hsa_amd_tool_event_none_t>() - 4usize];
    ["Offset of field: hsa_amd_tool_event_none_t::kind"]
        [::core::mem::offset_of!(hsa_amd_tool_event_none_t, kind) - 0usize];
};
impl Default for hsa_amd_tool_event_none_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_event_scratch_alloc_start_t {
    pub kind: hsa_amd_tool_event_kind_t,
    pub queue: *const hsa_queue_t,
    pub flags: hsa_amd_event_scratch_alloc_flag_t,
    pub dispatch_id: u64,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_scratch_alloc_start_t"]
        [::core::mem::size_of::<hsa_amd_event_scratch_alloc_start_t>() - 32usize];
    ["Alignment of hsa_amd_event_scratch_alloc_start_t"]
        [::core::mem::align_of::<hsa_amd_event_scratch_alloc_start_t>() - 8usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_start_t::kind"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_start_t, kind) - 0usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_start_t::queue"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_start_t, queue) - 8usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_start_t::flags"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_start_t, flags) - 16usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_start_t::dispatch_id"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_start_t, dispatch_id) - 24usize];
};
impl Default for hsa_amd_event_scratch_alloc_start_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_event_scratch_alloc_end_t {
    pub kind: hsa_amd_tool_event_kind_t,
    pub queue: *const hsa_queue_t,
    pub flags: hsa_amd_event_scratch_alloc_flag_t,
    pub dispatch_id: u64,
    pub size: usize,
    pub num_slots: usize,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_scratch_alloc_end_t"]
        [::core::mem::size_of::<hsa_amd_event_scratch_alloc_end_t>() - 48usize];
    ["Alignment of hsa_amd_event_scratch_alloc_end_t"]
        [::core::mem::align_of::<hsa_amd_event_scratch_alloc_end_t>() - 8usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_end_t::kind"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_end_t, kind) - 0usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_end_t::queue"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_end_t, queue) - 8usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_end_t::flags"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_end_t, flags) - 16usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_end_t::dispatch_id"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_end_t, dispatch_id) - 24usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_end_t::size"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_end_t, size) - 32usize];
    ["Offset of field: hsa_amd_event_scratch_alloc_end_t::num_slots"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_alloc_end_t, num_slots) - 40usize];
};
impl Default for hsa_amd_event_scratch_alloc_end_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_event_scratch_free_start_t {
    pub kind: hsa_amd_tool_event_kind_t,
    pub queue: *const hsa_queue_t,
    pub flags: hsa_amd_event_scratch_alloc_flag_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_scratch_free_start_t"]
        [::core::mem::size_of::<hsa_amd_event_scratch_free_start_t>() - 24usize];
    ["Alignment of hsa_amd_event_scratch_free_start_t"]
        [::core::mem::align_of::<hsa_amd_event_scratch_free_start_t>() - 8usize];
    ["Offset of field: hsa_amd_event_scratch_free_start_t::kind"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_free_start_t, kind) - 0usize];
    ["Offset of field: hsa_amd_event_scratch_free_start_t::queue"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_free_start_t, queue) - 8usize];
    ["Offset of field: hsa_amd_event_scratch_free_start_t::flags"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_free_start_t, flags) - 16usize];
};
impl Default for hsa_amd_event_scratch_free_start_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_event_scratch_free_end_t {
    pub kind: hsa_amd_tool_event_kind_t,
    pub queue: *const hsa_queue_t,
    pub flags: hsa_amd_event_scratch_alloc_flag_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_scratch_free_end_t"]
        [::core::mem::size_of::<hsa_amd_event_scratch_free_end_t>() - 24usize];
    ["Alignment of hsa_amd_event_scratch_free_end_t"]
        [::core::mem::align_of::<hsa_amd_event_scratch_free_end_t>() - 8usize];
    ["Offset of field: hsa_amd_event_scratch_free_end_t::kind"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_free_end_t, kind) - 0usize];
    ["Offset of field: hsa_amd_event_scratch_free_end_t::queue"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_free_end_t, queue) - 8usize];
    ["Offset of field: hsa_amd_event_scratch_free_end_t::flags"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_free_end_t, flags) - 16usize];
};
impl Default for hsa_amd_event_scratch_free_end_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_event_scratch_async_reclaim_start_t {
    pub kind: hsa_amd_tool_event_kind_t,
    pub queue: *const hsa_queue_t,
    pub flags: hsa_amd_event_scratch_alloc_flag_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_scratch_async_reclaim_start_t"]
        [::core::mem::size_of::<hsa_amd_event_scratch_async_reclaim_start_t>() - 24usize];
    ["Alignment of hsa_amd_event_scratch_async_reclaim_start_t"]
        [::core::mem::align_of::<hsa_amd_event_scratch_async_reclaim_start_t>() - 8usize];
    ["Offset of field: hsa_amd_event_scratch_async_reclaim_start_t::kind"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_async_reclaim_start_t, kind) - 0usize];
    ["Offset of field: hsa_amd_event_scratch_async_reclaim_start_t::queue"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_async_reclaim_start_t, queue) - 8usize];
    ["Offset of field: hsa_amd_event_scratch_async_reclaim_start_t::flags"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_async_reclaim_start_t, flags) - 16usize];
};
impl Default for hsa_amd_event_scratch_async_reclaim_start_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_amd_event_scratch_async_reclaim_end_t {
    pub kind: hsa_amd_tool_event_kind_t,
    pub queue: *const hsa_queue_t,
    pub flags: hsa_amd_event_scratch_alloc_flag_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_event_scratch_async_reclaim_end_t"]
        [::core::mem::size_of::<hsa_amd_event_scratch_async_reclaim_end_t>() - 24usize];
    ["Alignment of hsa_amd_event_scratch_async_reclaim_end_t"]
        [::core::mem::align_of::<hsa_amd_event_scratch_async_reclaim_end_t>() - 8usize];
    ["Offset of field: hsa_amd_event_scratch_async_reclaim_end_t::kind"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_async_reclaim_end_t, kind) - 0usize];
    ["Offset of field: hsa_amd_event_scratch_async_reclaim_end_t::queue"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_async_reclaim_end_t, queue) - 8usize];
    ["Offset of field: hsa_amd_event_scratch_async_reclaim_end_t::flags"]
        [::core::mem::offset_of!(hsa_amd_event_scratch_async_reclaim_end_t, flags) - 16usize];
};
impl Default for hsa_amd_event_scratch_async_reclaim_end_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union hsa_amd_tool_event_t {
    pub none: *const hsa_amd_tool_event_none_t,
    pub scratch_alloc_start: *const hsa_amd_event_scratch_alloc_start_t,
    pub scratch_alloc_end: *const hsa_amd_event_scratch_alloc_end_t,
    pub scratch_free_start: *const hsa_amd_event_scratch_free_start_t,
    pub scratch_free_end: *const hsa_amd_event_scratch_free_end_t,
    pub scratch_async_reclaim_start: *const hsa_amd_event_scratch_async_reclaim_start_t,
    pub scratch_async_reclaim_end: *const hsa_amd_event_scratch_async_reclaim_end_t,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_amd_tool_event_t"][::core::mem::size_of::<hsa_amd_tool_event_t>() - 8usize];
    ["Alignment of hsa_amd_tool_event_t"][::core::mem::align_of::<hsa_amd_tool_event_t>() - 8usize];
    ["Offset of field: hsa_amd_tool_event_t::none"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, none) - 0usize];
    ["Offset of field: hsa_amd_tool_event_t::scratch_alloc_start"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, scratch_alloc_start) - 0usize];
    ["Offset of field: hsa_amd_tool_event_t::scratch_alloc_end"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, scratch_alloc_end) - 0usize];
    ["Offset of field: hsa_amd_tool_event_t::scratch_free_start"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, scratch_free_start) - 0usize];
    ["Offset of field: hsa_amd_tool_event_t::scratch_free_end"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, scratch_free_end) - 0usize];
    ["Offset of field: hsa_amd_tool_event_t::scratch_async_reclaim_start"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, scratch_async_reclaim_start) - 0usize];
    ["Offset of field: hsa_amd_tool_event_t::scratch_async_reclaim_end"]
        [::core::mem::offset_of!(hsa_amd_tool_event_t, scratch_async_reclaim_end) - 0usize];
};
impl Default for hsa_amd_tool_event_t {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_amd_tool_event =
    ::core::option::Option<unsafe extern "C-unwind" fn(arg1: hsa_amd_tool_event_t) -> hsa_status_t>;
pub const AMD_AQL_FORMAT_INTERCEPT_MARKER: u32 = 254;
pub type amd_intercept_marker_handler = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        packet: *const amd_aql_intercept_marker_s,
        queue: *mut hsa_queue_t,
        packet_id: u64,
    ),
>;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct amd_aql_intercept_marker_s {
    pub header: u16,
    pub format: u8,
    pub reserved: [u8; 5usize],
    pub callback: amd_intercept_marker_handler,
    pub user_data: [u64; 6usize],
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of amd_aql_intercept_marker_s"]
        [::core::mem::size_of::<amd_aql_intercept_marker_s>() - 64usize];
    ["Alignment of amd_aql_intercept_marker_s"]
        [::core::mem::align_of::<amd_aql_intercept_marker_s>() - 8usize];
    ["Offset of field: amd_aql_intercept_marker_s::header"]
        [::core::mem::offset_of!(amd_aql_intercept_marker_s, header) - 0usize];
    ["Offset of field: amd_aql_intercept_marker_s::format"]
        [::core::mem::offset_of!(amd_aql_intercept_marker_s, format) - 2usize];
    ["Offset of field: amd_aql_intercept_marker_s::reserved"]
        [::core::mem::offset_of!(amd_aql_intercept_marker_s, reserved) - 3usize];
    ["Offset of field: amd_aql_intercept_marker_s::callback"]
        [::core::mem::offset_of!(amd_aql_intercept_marker_s, callback) - 8usize];
    ["Offset of field: amd_aql_intercept_marker_s::user_data"]
        [::core::mem::offset_of!(amd_aql_intercept_marker_s, user_data) - 16usize];
};
pub type amd_aql_intercept_marker_t = amd_aql_intercept_marker_s;
pub type hsa_amd_queue_intercept_packet_writer = ::core::option::Option<
    unsafe extern "C-unwind" fn(pkts: *const ::core::ffi::c_void, pkt_count: u64),
>;
pub type hsa_amd_queue_intercept_handler = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        pkts: *const ::core::ffi::c_void,
        pkt_count: u64,
        user_pkt_index: u64,
        data: *mut ::core::ffi::c_void,
        writer: hsa_amd_queue_intercept_packet_writer,
    ),
>;
pub type hsa_amd_runtime_queue_notifier = ::core::option::Option<
    unsafe extern "C-unwind" fn(
        queue: *const hsa_queue_t,
        agent: hsa_agent_t,
        data: *mut ::core::ffi::c_void,
    ),
>;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct ApiTableVersion {
    pub major_id: u32,
    pub minor_id: u32,
    pub step_id: u32,
    pub reserved: u32,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ApiTableVersion"][::core::mem::size_of::<ApiTableVersion>() - 16usize];
    ["Alignment of ApiTableVersion"][::core::mem::align_of::<ApiTableVersion>() - 4usize];
    ["Offset of field: ApiTableVersion::major_id"]
        [::core::mem::offset_of!(ApiTableVersion, major_id) - 0usize];
    ["Offset of field: ApiTableVersion::minor_id"]
        [::core::mem::offset_of!(ApiTableVersion, minor_id) - 4usize];
    ["Offset of field: ApiTableVersion::step_id"]
        [::core::mem::offset_of!(ApiTableVersion, step_id) - 8usize];
    ["Offset of field: ApiTableVersion::reserved"]
        [::core::mem::offset_of!(ApiTableVersion, reserved) - 12usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct ToolsApiTable {
    pub version: ApiTableVersion,
    pub hsa_amd_tool_scratch_event_alloc_start_fn: hsa_amd_tool_event,
    pub hsa_amd_tool_scratch_event_alloc_end_fn: hsa_amd_tool_event,
    pub hsa_amd_tool_scratch_event_free_start_fn: hsa_amd_tool_event,
    pub hsa_amd_tool_scratch_event_free_end_fn: hsa_amd_tool_event,
    pub hsa_amd_tool_scratch_event_async_reclaim_start_fn: hsa_amd_tool_event,
    pub hsa_amd_tool_scratch_event_async_reclaim_end_fn: hsa_amd_tool_event,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ToolsApiTable"][::core::mem::size_of::<ToolsApiTable>() - 64usize];
    ["Alignment of ToolsApiTable"][::core::mem::align_of::<ToolsApiTable>() - 8usize];
    ["Offset of field: ToolsApiTable::version"]
        [::core::mem::offset_of!(ToolsApiTable, version) - 0usize];
    ["Offset of field: ToolsApiTable::hsa_amd_tool_scratch_event_alloc_start_fn"][::core::mem::offset_of!(
        ToolsApiTable,
        hsa_amd_tool_scratch_event_alloc_start_fn
    ) - 16usize];
    ["Offset of field: ToolsApiTable::hsa_amd_tool_scratch_event_alloc_end_fn"]
        [::core::mem::offset_of!(ToolsApiTable, hsa_amd_tool_scratch_event_alloc_end_fn) - 24usize];
    ["Offset of field: ToolsApiTable::hsa_amd_tool_scratch_event_free_start_fn"][::core::mem::offset_of!(
        ToolsApiTable,
        hsa_amd_tool_scratch_event_free_start_fn
    ) - 32usize];
    ["Offset of field: ToolsApiTable::hsa_amd_tool_scratch_event_free_end_fn"]
        [::core::mem::offset_of!(ToolsApiTable, hsa_amd_tool_scratch_event_free_end_fn) - 40usize];
    ["Offset of field: ToolsApiTable::hsa_amd_tool_scratch_event_async_reclaim_start_fn"][::core::mem::offset_of!(
        ToolsApiTable,
        hsa_amd_tool_scratch_event_async_reclaim_start_fn
    )
        - 48usize];
    ["Offset of field: ToolsApiTable::hsa_amd_tool_scratch_event_async_reclaim_end_fn"][::core::mem::offset_of!(
        ToolsApiTable,
        hsa_amd_tool_scratch_event_async_reclaim_end_fn
    )
        - 56usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct FinalizerExtTable {
    pub version: ApiTableVersion,
    pub hsa_ext_program_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_machine_model_t,
            arg2: hsa_profile_t,
            arg3: hsa_default_float_rounding_mode_t,
            arg4: *const ::core::ffi::c_char,
            arg5: *mut hsa_ext_program_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_ext_program_t) -> hsa_status_t,
    >,
    pub hsa_ext_program_add_module_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_ext_program_t,
            arg2: hsa_ext_module_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_iterate_modules_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_ext_program_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_ext_program_t,
                    arg2: hsa_ext_module_t,
                    arg3: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_ext_program_t,
            arg2: hsa_ext_program_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_program_finalize_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_ext_program_t,
            arg2: hsa_isa_t,
            arg3: i32,
            arg4: hsa_ext_control_directives_t,
            arg5: *const ::core::ffi::c_char,
            arg6: hsa_code_object_type_t,
            arg7: *mut hsa_code_object_t,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of FinalizerExtTable"][::core::mem::size_of::<FinalizerExtTable>() - 64usize];
    ["Alignment of FinalizerExtTable"][::core::mem::align_of::<FinalizerExtTable>() - 8usize];
    ["Offset of field: FinalizerExtTable::version"]
        [::core::mem::offset_of!(FinalizerExtTable, version) - 0usize];
    ["Offset of field: FinalizerExtTable::hsa_ext_program_create_fn"]
        [::core::mem::offset_of!(FinalizerExtTable, hsa_ext_program_create_fn) - 16usize];
    ["Offset of field: FinalizerExtTable::hsa_ext_program_destroy_fn"]
        [::core::mem::offset_of!(FinalizerExtTable, hsa_ext_program_destroy_fn) - 24usize];
    ["Offset of field: FinalizerExtTable::hsa_ext_program_add_module_fn"]
        [::core::mem::offset_of!(FinalizerExtTable, hsa_ext_program_add_module_fn) - 32usize];
    ["Offset of field: FinalizerExtTable::hsa_ext_program_iterate_modules_fn"]
        [::core::mem::offset_of!(FinalizerExtTable, hsa_ext_program_iterate_modules_fn) - 40usize];
    ["Offset of field: FinalizerExtTable::hsa_ext_program_get_info_fn"]
        [::core::mem::offset_of!(FinalizerExtTable, hsa_ext_program_get_info_fn) - 48usize];
    ["Offset of field: FinalizerExtTable::hsa_ext_program_finalize_fn"]
        [::core::mem::offset_of!(FinalizerExtTable, hsa_ext_program_finalize_fn) - 56usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct ImageExtTable {
    pub version: ApiTableVersion,
    pub hsa_ext_image_get_capability_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ext_image_geometry_t,
            arg3: *const hsa_ext_image_format_t,
            arg4: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_data_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const hsa_ext_image_descriptor_t,
            arg3: hsa_access_permission_t,
            arg4: *mut hsa_ext_image_data_info_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const hsa_ext_image_descriptor_t,
            arg3: *const ::core::ffi::c_void,
            arg4: hsa_access_permission_t,
            arg5: *mut hsa_ext_image_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_import_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const ::core::ffi::c_void,
            arg3: usize,
            arg4: usize,
            arg5: hsa_ext_image_t,
            arg6: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_export_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ext_image_t,
            arg3: *mut ::core::ffi::c_void,
            arg4: usize,
            arg5: usize,
            arg6: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_copy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ext_image_t,
            arg3: *const hsa_dim3_t,
            arg4: hsa_ext_image_t,
            arg5: *const hsa_dim3_t,
            arg6: *const hsa_dim3_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_clear_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ext_image_t,
            arg3: *const ::core::ffi::c_void,
            arg4: *const hsa_ext_image_region_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_agent_t, arg2: hsa_ext_image_t) -> hsa_status_t,
    >,
    pub hsa_ext_sampler_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const hsa_ext_sampler_descriptor_t,
            arg3: *mut hsa_ext_sampler_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_sampler_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_agent_t, arg2: hsa_ext_sampler_t) -> hsa_status_t,
    >,
    pub hsa_ext_image_get_capability_with_layout_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ext_image_geometry_t,
            arg3: *const hsa_ext_image_format_t,
            arg4: hsa_ext_image_data_layout_t,
            arg5: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_data_get_info_with_layout_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const hsa_ext_image_descriptor_t,
            arg3: hsa_access_permission_t,
            arg4: hsa_ext_image_data_layout_t,
            arg5: usize,
            arg6: usize,
            arg7: *mut hsa_ext_image_data_info_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ext_image_create_with_layout_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const hsa_ext_image_descriptor_t,
            arg3: *const ::core::ffi::c_void,
            arg4: hsa_access_permission_t,
            arg5: hsa_ext_image_data_layout_t,
            arg6: usize,
            arg7: usize,
            arg8: *mut hsa_ext_image_t,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of ImageExtTable"][::core::mem::size_of::<ImageExtTable>() - 120usize];
    ["Alignment of ImageExtTable"][::core::mem::align_of::<ImageExtTable>() - 8usize];
    ["Offset of field: ImageExtTable::version"]
        [::core::mem::offset_of!(ImageExtTable, version) - 0usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_get_capability_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_get_capability_fn) - 16usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_data_get_info_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_data_get_info_fn) - 24usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_create_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_create_fn) - 32usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_import_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_import_fn) - 40usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_export_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_export_fn) - 48usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_copy_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_copy_fn) - 56usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_clear_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_clear_fn) - 64usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_destroy_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_destroy_fn) - 72usize];
    ["Offset of field: ImageExtTable::hsa_ext_sampler_create_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_sampler_create_fn) - 80usize];
    ["Offset of field: ImageExtTable::hsa_ext_sampler_destroy_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_sampler_destroy_fn) - 88usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_get_capability_with_layout_fn"][::core::mem::offset_of!(
        ImageExtTable,
        hsa_ext_image_get_capability_with_layout_fn
    ) - 96usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_data_get_info_with_layout_fn"][::core::mem::offset_of!(
        ImageExtTable,
        hsa_ext_image_data_get_info_with_layout_fn
    ) - 104usize];
    ["Offset of field: ImageExtTable::hsa_ext_image_create_with_layout_fn"]
        [::core::mem::offset_of!(ImageExtTable, hsa_ext_image_create_with_layout_fn) - 112usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct PcSamplingExtTable {
    pub version: ApiTableVersion,
    pub hsa_ven_amd_pcs_iterate_configuration_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ven_amd_pcs_iterate_configuration_callback_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_ven_amd_pcs_method_kind_t,
            arg3: hsa_ven_amd_pcs_units_t,
            arg4: usize,
            arg5: usize,
            arg6: usize,
            arg7: hsa_ven_amd_pcs_data_ready_callback_t,
            arg8: *mut ::core::ffi::c_void,
            arg9: *mut hsa_ven_amd_pcs_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_create_from_id_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u32,
            arg2: hsa_agent_t,
            arg3: hsa_ven_amd_pcs_method_kind_t,
            arg4: hsa_ven_amd_pcs_units_t,
            arg5: usize,
            arg6: usize,
            arg7: usize,
            arg8: hsa_ven_amd_pcs_data_ready_callback_t,
            arg9: *mut ::core::ffi::c_void,
            arg10: *mut hsa_ven_amd_pcs_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_start_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_stop_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
    pub hsa_ven_amd_pcs_flush_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_ven_amd_pcs_t) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of PcSamplingExtTable"][::core::mem::size_of::<PcSamplingExtTable>() - 72usize];
    ["Alignment of PcSamplingExtTable"][::core::mem::align_of::<PcSamplingExtTable>() - 8usize];
    ["Offset of field: PcSamplingExtTable::version"]
        [::core::mem::offset_of!(PcSamplingExtTable, version) - 0usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_iterate_configuration_fn"][::core::mem::offset_of!(
        PcSamplingExtTable,
        hsa_ven_amd_pcs_iterate_configuration_fn
    ) - 16usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_create_fn"]
        [::core::mem::offset_of!(PcSamplingExtTable, hsa_ven_amd_pcs_create_fn) - 24usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_create_from_id_fn"]
        [::core::mem::offset_of!(PcSamplingExtTable, hsa_ven_amd_pcs_create_from_id_fn) - 32usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_destroy_fn"]
        [::core::mem::offset_of!(PcSamplingExtTable, hsa_ven_amd_pcs_destroy_fn) - 40usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_start_fn"]
        [::core::mem::offset_of!(PcSamplingExtTable, hsa_ven_amd_pcs_start_fn) - 48usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_stop_fn"]
        [::core::mem::offset_of!(PcSamplingExtTable, hsa_ven_amd_pcs_stop_fn) - 56usize];
    ["Offset of field: PcSamplingExtTable::hsa_ven_amd_pcs_flush_fn"]
        [::core::mem::offset_of!(PcSamplingExtTable, hsa_ven_amd_pcs_flush_fn) - 64usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct AmdExtTable {
    pub version: ApiTableVersion,
    pub hsa_amd_coherency_get_type_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *mut hsa_amd_coherency_type_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_coherency_set_type_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_amd_coherency_type_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_profiling_set_profiler_enabled_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut hsa_queue_t,
            arg2: ::core::ffi::c_int,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_profiling_async_copy_enable_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: bool) -> hsa_status_t>,
    pub hsa_amd_profiling_get_dispatch_time_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_signal_t,
            arg3: *mut hsa_amd_profiling_dispatch_time_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_profiling_get_async_copy_time_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: *mut hsa_amd_profiling_async_copy_time_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_profiling_convert_tick_to_system_domain_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_agent_t, arg2: u64, arg3: *mut u64) -> hsa_status_t,
    >,
    pub hsa_amd_signal_async_handler_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_condition_t,
            arg3: hsa_signal_value_t,
            arg4: hsa_amd_signal_handler,
            arg5: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_async_function_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: ::core::option::Option<
                unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void),
            >,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_signal_wait_any_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u32,
            arg2: *mut hsa_signal_t,
            arg3: *mut hsa_signal_condition_t,
            arg4: *mut hsa_signal_value_t,
            arg5: u64,
            arg6: hsa_wait_state_t,
            arg7: *mut hsa_signal_value_t,
        ) -> u32,
    >,
    pub hsa_amd_queue_cu_set_mask_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const hsa_queue_t,
            arg2: u32,
            arg3: *const u32,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_pool_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_memory_pool_t,
            arg2: hsa_amd_memory_pool_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_agent_iterate_memory_pools_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_amd_memory_pool_t,
                    arg2: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_pool_allocate_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_memory_pool_t,
            arg2: usize,
            arg3: u32,
            arg4: *mut *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_pool_free_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void) -> hsa_status_t,
    >,
    pub hsa_amd_memory_async_copy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: hsa_agent_t,
            arg3: *const ::core::ffi::c_void,
            arg4: hsa_agent_t,
            arg5: usize,
            arg6: u32,
            arg7: *const hsa_signal_t,
            arg8: hsa_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_async_copy_on_engine_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: hsa_agent_t,
            arg3: *const ::core::ffi::c_void,
            arg4: hsa_agent_t,
            arg5: usize,
            arg6: u32,
            arg7: *const hsa_signal_t,
            arg8: hsa_signal_t,
            arg9: hsa_amd_sdma_engine_id_t,
            arg10: bool,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_copy_engine_status_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_agent_t,
            arg3: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_agent_memory_pool_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_amd_memory_pool_t,
            arg3: hsa_amd_agent_memory_pool_info_t,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_agents_allow_access_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u32,
            arg2: *const hsa_agent_t,
            arg3: *const u32,
            arg4: *const ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_pool_can_migrate_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_memory_pool_t,
            arg2: hsa_amd_memory_pool_t,
            arg3: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_migrate_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const ::core::ffi::c_void,
            arg2: hsa_amd_memory_pool_t,
            arg3: u32,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_lock_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut hsa_agent_t,
            arg4: ::core::ffi::c_int,
            arg5: *mut *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_unlock_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void) -> hsa_status_t,
    >,
    pub hsa_amd_memory_fill_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: u32,
            arg3: usize,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_interop_map_buffer_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u32,
            arg2: *mut hsa_agent_t,
            arg3: ::core::ffi::c_int,
            arg4: u32,
            arg5: *mut usize,
            arg6: *mut *mut ::core::ffi::c_void,
            arg7: *mut usize,
            arg8: *mut *const ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_interop_unmap_buffer_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void) -> hsa_status_t,
    >,
    pub hsa_amd_image_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: *const hsa_ext_image_descriptor_t,
            arg3: *const hsa_amd_image_descriptor_t,
            arg4: *const ::core::ffi::c_void,
            arg5: hsa_access_permission_t,
            arg6: *mut hsa_ext_image_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_pointer_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const ::core::ffi::c_void,
            arg2: *mut hsa_amd_pointer_info_t,
            arg3: ::core::option::Option<
                unsafe extern "C-unwind" fn(arg1: usize) -> *mut ::core::ffi::c_void,
            >,
            arg4: *mut u32,
            arg5: *mut *mut hsa_agent_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_pointer_info_set_userdata_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const ::core::ffi::c_void,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_ipc_memory_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut hsa_amd_ipc_memory_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_ipc_memory_attach_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const hsa_amd_ipc_memory_t,
            arg2: usize,
            arg3: u32,
            arg4: *const hsa_agent_t,
            arg5: *mut *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_ipc_memory_detach_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void) -> hsa_status_t,
    >,
    pub hsa_amd_signal_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_value_t,
            arg2: u32,
            arg3: *const hsa_agent_t,
            arg4: u64,
            arg5: *mut hsa_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_ipc_signal_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: *mut hsa_amd_ipc_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_ipc_signal_attach_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const hsa_amd_ipc_signal_t,
            arg2: *mut hsa_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_register_system_event_handler_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_system_event_callback_t,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_queue_intercept_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: u32,
            arg3: hsa_queue_type32_t,
            arg4: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_status_t,
                    arg2: *mut hsa_queue_t,
                    arg3: *mut ::core::ffi::c_void,
                ),
            >,
            arg5: *mut ::core::ffi::c_void,
            arg6: u32,
            arg7: u32,
            arg8: *mut *mut hsa_queue_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_queue_intercept_register_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut hsa_queue_t,
            arg2: hsa_amd_queue_intercept_handler,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_queue_set_priority_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut hsa_queue_t,
            arg2: hsa_amd_queue_priority_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_async_copy_rect_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const hsa_pitched_ptr_t,
            arg2: *const hsa_dim3_t,
            arg3: *const hsa_pitched_ptr_t,
            arg4: *const hsa_dim3_t,
            arg5: *const hsa_dim3_t,
            arg6: hsa_agent_t,
            arg7: hsa_amd_copy_direction_t,
            arg8: u32,
            arg9: *const hsa_signal_t,
            arg10: hsa_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_runtime_queue_create_register_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_runtime_queue_notifier,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_memory_lock_to_pool_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut hsa_agent_t,
            arg4: ::core::ffi::c_int,
            arg5: hsa_amd_memory_pool_t,
            arg6: u32,
            arg7: *mut *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_register_deallocation_callback_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: hsa_amd_deallocation_callback_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_deregister_deallocation_callback_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: hsa_amd_deallocation_callback_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_signal_value_pointer_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: *mut *mut hsa_signal_value_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_svm_attributes_set_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut hsa_amd_svm_attribute_pair_t,
            arg4: usize,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_svm_attributes_get_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut hsa_amd_svm_attribute_pair_t,
            arg4: usize,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_svm_prefetch_async_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: hsa_agent_t,
            arg4: u32,
            arg5: *const hsa_signal_t,
            arg6: hsa_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_spm_acquire_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: hsa_agent_t) -> hsa_status_t>,
    pub hsa_amd_spm_release_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: hsa_agent_t) -> hsa_status_t>,
    pub hsa_amd_spm_set_dest_buffer_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: usize,
            arg3: *mut u32,
            arg4: *mut u32,
            arg5: *mut ::core::ffi::c_void,
            arg6: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_queue_cu_get_mask_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const hsa_queue_t,
            arg2: u32,
            arg3: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_portable_export_dmabuf_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut ::core::ffi::c_int,
            arg4: *mut u64,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_portable_close_dmabuf_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: ::core::ffi::c_int) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_address_reserve_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: u64,
            arg4: u64,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_address_free_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void, arg2: usize) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_handle_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_memory_pool_t,
            arg2: usize,
            arg3: hsa_amd_memory_type_t,
            arg4: u64,
            arg5: *mut hsa_amd_vmem_alloc_handle_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_handle_release_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_amd_vmem_alloc_handle_t) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_map_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: usize,
            arg4: hsa_amd_vmem_alloc_handle_t,
            arg5: u64,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_unmap_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void, arg2: usize) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_set_access_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *const hsa_amd_memory_access_desc_t,
            arg4: usize,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_get_access_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: *mut hsa_access_permission_t,
            arg3: hsa_agent_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_export_shareable_handle_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_int,
            arg2: hsa_amd_vmem_alloc_handle_t,
            arg3: u64,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_import_shareable_handle_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: ::core::ffi::c_int,
            arg2: *mut hsa_amd_vmem_alloc_handle_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_retain_alloc_handle_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut hsa_amd_vmem_alloc_handle_t,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_get_alloc_properties_from_handle_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_amd_vmem_alloc_handle_t,
            arg2: *mut hsa_amd_memory_pool_t,
            arg3: *mut hsa_amd_memory_type_t,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_agent_set_async_scratch_limit_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_agent_t, arg2: usize) -> hsa_status_t,
    >,
    pub hsa_amd_queue_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut hsa_queue_t,
            arg2: hsa_queue_info_attribute_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_vmem_address_reserve_align_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: u64,
            arg4: u64,
            arg5: u64,
        ) -> hsa_status_t,
    >,
    pub hsa_amd_enable_logging_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut u8, arg2: *mut ::core::ffi::c_void) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of AmdExtTable"][::core::mem::size_of::<AmdExtTable>() - 584usize];
    ["Alignment of AmdExtTable"][::core::mem::align_of::<AmdExtTable>() - 8usize];
    ["Offset of field: AmdExtTable::version"]
        [::core::mem::offset_of!(AmdExtTable, version) - 0usize];
    ["Offset of field: AmdExtTable::hsa_amd_coherency_get_type_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_coherency_get_type_fn) - 16usize];
    ["Offset of field: AmdExtTable::hsa_amd_coherency_set_type_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_coherency_set_type_fn) - 24usize];
    ["Offset of field: AmdExtTable::hsa_amd_profiling_set_profiler_enabled_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_profiling_set_profiler_enabled_fn) - 32usize];
    ["Offset of field: AmdExtTable::hsa_amd_profiling_async_copy_enable_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_profiling_async_copy_enable_fn) - 40usize];
    ["Offset of field: AmdExtTable::hsa_amd_profiling_get_dispatch_time_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_profiling_get_dispatch_time_fn) - 48usize];
    ["Offset of field: AmdExtTable::hsa_amd_profiling_get_async_copy_time_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_profiling_get_async_copy_time_fn) - 56usize];
    ["Offset of field: AmdExtTable::hsa_amd_profiling_convert_tick_to_system_domain_fn"][::core::mem::offset_of!(
        AmdExtTable,
        hsa_amd_profiling_convert_tick_to_system_domain_fn
    )
        - 64usize];
    ["Offset of field: AmdExtTable::hsa_amd_signal_async_handler_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_signal_async_handler_fn) - 72usize];
    ["Offset of field: AmdExtTable::hsa_amd_async_function_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_async_function_fn) - 80usize];
    ["Offset of field: AmdExtTable::hsa_amd_signal_wait_any_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_signal_wait_any_fn) - 88usize];
    ["Offset of field: AmdExtTable::hsa_amd_queue_cu_set_mask_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_queue_cu_set_mask_fn) - 96usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_pool_get_info_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_pool_get_info_fn) - 104usize];
    ["Offset of field: AmdExtTable::hsa_amd_agent_iterate_memory_pools_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_agent_iterate_memory_pools_fn) - 112usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_pool_allocate_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_pool_allocate_fn) - 120usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_pool_free_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_pool_free_fn) - 128usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_async_copy_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_async_copy_fn) - 136usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_async_copy_on_engine_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_async_copy_on_engine_fn) - 144usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_copy_engine_status_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_copy_engine_status_fn) - 152usize];
    ["Offset of field: AmdExtTable::hsa_amd_agent_memory_pool_get_info_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_agent_memory_pool_get_info_fn) - 160usize];
    ["Offset of field: AmdExtTable::hsa_amd_agents_allow_access_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_agents_allow_access_fn) - 168usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_pool_can_migrate_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_pool_can_migrate_fn) - 176usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_migrate_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_migrate_fn) - 184usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_lock_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_lock_fn) - 192usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_unlock_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_unlock_fn) - 200usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_fill_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_fill_fn) - 208usize];
    ["Offset of field: AmdExtTable::hsa_amd_interop_map_buffer_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_interop_map_buffer_fn) - 216usize];
    ["Offset of field: AmdExtTable::hsa_amd_interop_unmap_buffer_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_interop_unmap_buffer_fn) - 224usize];
    ["Offset of field: AmdExtTable::hsa_amd_image_create_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_image_create_fn) - 232usize];
    ["Offset of field: AmdExtTable::hsa_amd_pointer_info_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_pointer_info_fn) - 240usize];
    ["Offset of field: AmdExtTable::hsa_amd_pointer_info_set_userdata_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_pointer_info_set_userdata_fn) - 248usize];
    ["Offset of field: AmdExtTable::hsa_amd_ipc_memory_create_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_ipc_memory_create_fn) - 256usize];
    ["Offset of field: AmdExtTable::hsa_amd_ipc_memory_attach_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_ipc_memory_attach_fn) - 264usize];
    ["Offset of field: AmdExtTable::hsa_amd_ipc_memory_detach_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_ipc_memory_detach_fn) - 272usize];
    ["Offset of field: AmdExtTable::hsa_amd_signal_create_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_signal_create_fn) - 280usize];
    ["Offset of field: AmdExtTable::hsa_amd_ipc_signal_create_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_ipc_signal_create_fn) - 288usize];
    ["Offset of field: AmdExtTable::hsa_amd_ipc_signal_attach_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_ipc_signal_attach_fn) - 296usize];
    ["Offset of field: AmdExtTable::hsa_amd_register_system_event_handler_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_register_system_event_handler_fn) - 304usize];
    ["Offset of field: AmdExtTable::hsa_amd_queue_intercept_create_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_queue_intercept_create_fn) - 312usize];
    ["Offset of field: AmdExtTable::hsa_amd_queue_intercept_register_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_queue_intercept_register_fn) - 320usize];
    ["Offset of field: AmdExtTable::hsa_amd_queue_set_priority_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_queue_set_priority_fn) - 328usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_async_copy_rect_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_async_copy_rect_fn) - 336usize];
    ["Offset of field: AmdExtTable::hsa_amd_runtime_queue_create_register_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_runtime_queue_create_register_fn) - 344usize];
    ["Offset of field: AmdExtTable::hsa_amd_memory_lock_to_pool_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_memory_lock_to_pool_fn) - 352usize];
    ["Offset of field: AmdExtTable::hsa_amd_register_deallocation_callback_fn"][::core::mem::offset_of!(
        AmdExtTable,
        hsa_amd_register_deallocation_callback_fn
    ) - 360usize];
    ["Offset of field: AmdExtTable::hsa_amd_deregister_deallocation_callback_fn"][::core::mem::offset_of!(
        AmdExtTable,
        hsa_amd_deregister_deallocation_callback_fn
    ) - 368usize];
    ["Offset of field: AmdExtTable::hsa_amd_signal_value_pointer_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_signal_value_pointer_fn) - 376usize];
    ["Offset of field: AmdExtTable::hsa_amd_svm_attributes_set_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_svm_attributes_set_fn) - 384usize];
    ["Offset of field: AmdExtTable::hsa_amd_svm_attributes_get_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_svm_attributes_get_fn) - 392usize];
    ["Offset of field: AmdExtTable::hsa_amd_svm_prefetch_async_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_svm_prefetch_async_fn) - 400usize];
    ["Offset of field: AmdExtTable::hsa_amd_spm_acquire_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_spm_acquire_fn) - 408usize];
    ["Offset of field: AmdExtTable::hsa_amd_spm_release_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_spm_release_fn) - 416usize];
    ["Offset of field: AmdExtTable::hsa_amd_spm_set_dest_buffer_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_spm_set_dest_buffer_fn) - 424usize];
    ["Offset of field: AmdExtTable::hsa_amd_queue_cu_get_mask_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_queue_cu_get_mask_fn) - 432usize];
    ["Offset of field: AmdExtTable::hsa_amd_portable_export_dmabuf_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_portable_export_dmabuf_fn) - 440usize];
    ["Offset of field: AmdExtTable::hsa_amd_portable_close_dmabuf_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_portable_close_dmabuf_fn) - 448usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_address_reserve_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_address_reserve_fn) - 456usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_address_free_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_address_free_fn) - 464usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_handle_create_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_handle_create_fn) - 472usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_handle_release_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_handle_release_fn) - 480usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_map_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_map_fn) - 488usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_unmap_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_unmap_fn) - 496usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_set_access_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_set_access_fn) - 504usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_get_access_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_get_access_fn) - 512usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_export_shareable_handle_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_export_shareable_handle_fn) - 520usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_import_shareable_handle_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_import_shareable_handle_fn) - 528usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_retain_alloc_handle_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_retain_alloc_handle_fn) - 536usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_get_alloc_properties_from_handle_fn"][::core::mem::offset_of!(
        AmdExtTable,
        hsa_amd_vmem_get_alloc_properties_from_handle_fn
    )
        - 544usize];
    ["Offset of field: AmdExtTable::hsa_amd_agent_set_async_scratch_limit_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_agent_set_async_scratch_limit_fn) - 552usize];
    ["Offset of field: AmdExtTable::hsa_amd_queue_get_info_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_queue_get_info_fn) - 560usize];
    ["Offset of field: AmdExtTable::hsa_amd_vmem_address_reserve_align_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_vmem_address_reserve_align_fn) - 568usize];
    ["Offset of field: AmdExtTable::hsa_amd_enable_logging_fn"]
        [::core::mem::offset_of!(AmdExtTable, hsa_amd_enable_logging_fn) - 576usize];
};
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct CoreApiTable {
    pub version: ApiTableVersion,
    pub hsa_init_fn: ::core::option::Option<unsafe extern "C-unwind" fn() -> hsa_status_t>,
    pub hsa_shut_down_fn: ::core::option::Option<unsafe extern "C-unwind" fn() -> hsa_status_t>,
    pub hsa_system_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_system_info_t,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_system_extension_supported_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: u16,
            arg3: u16,
            arg4: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_system_get_extension_table_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: u16,
            arg3: u16,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_iterate_agents_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_agent_t,
                    arg2: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg2: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_agent_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_agent_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_queue_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: u32,
            arg3: hsa_queue_type32_t,
            arg4: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_status_t,
                    arg2: *mut hsa_queue_t,
                    arg3: *mut ::core::ffi::c_void,
                ),
            >,
            arg5: *mut ::core::ffi::c_void,
            arg6: u32,
            arg7: u32,
            arg8: *mut *mut hsa_queue_t,
        ) -> hsa_status_t,
    >,
    pub hsa_soft_queue_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_region_t,
            arg2: u32,
            arg3: hsa_queue_type32_t,
            arg4: u32,
            arg5: hsa_signal_t,
            arg6: *mut *mut hsa_queue_t,
        ) -> hsa_status_t,
    >,
    pub hsa_queue_destroy_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *mut hsa_queue_t) -> hsa_status_t>,
    pub hsa_queue_inactivate_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *mut hsa_queue_t) -> hsa_status_t>,
    pub hsa_queue_load_read_index_scacquire_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t) -> u64>,
    pub hsa_queue_load_read_index_relaxed_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t) -> u64>,
    pub hsa_queue_load_write_index_scacquire_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t) -> u64>,
    pub hsa_queue_load_write_index_relaxed_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t) -> u64>,
    pub hsa_queue_store_write_index_relaxed_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64)>,
    pub hsa_queue_store_write_index_screlease_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64)>,
    pub hsa_queue_cas_write_index_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64, arg3: u64) -> u64,
    >,
    pub hsa_queue_cas_write_index_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64, arg3: u64) -> u64,
    >,
    pub hsa_queue_cas_write_index_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64, arg3: u64) -> u64,
    >,
    pub hsa_queue_cas_write_index_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64, arg3: u64) -> u64,
    >,
    pub hsa_queue_add_write_index_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64) -> u64,
    >,
    pub hsa_queue_add_write_index_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64) -> u64,
    >,
    pub hsa_queue_add_write_index_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64) -> u64,
    >,
    pub hsa_queue_add_write_index_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64) -> u64,
    >,
    pub hsa_queue_store_read_index_relaxed_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64)>,
    pub hsa_queue_store_read_index_screlease_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: *const hsa_queue_t, arg2: u64)>,
    pub hsa_agent_iterate_regions_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_region_t,
                    arg2: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_region_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_region_t,
            arg2: hsa_region_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_agent_get_exception_policies_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: hsa_profile_t,
            arg3: *mut u16,
        ) -> hsa_status_t,
    >,
    pub hsa_agent_extension_supported_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: hsa_agent_t,
            arg3: u16,
            arg4: u16,
            arg5: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_memory_register_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void, arg2: usize) -> hsa_status_t,
    >,
    pub hsa_memory_deregister_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void, arg2: usize) -> hsa_status_t,
    >,
    pub hsa_memory_allocate_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_region_t,
            arg2: usize,
            arg3: *mut *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_memory_free_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: *mut ::core::ffi::c_void) -> hsa_status_t,
    >,
    pub hsa_memory_copy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: *const ::core::ffi::c_void,
            arg3: usize,
        ) -> hsa_status_t,
    >,
    pub hsa_memory_assign_agent_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: hsa_agent_t,
            arg3: hsa_access_permission_t,
        ) -> hsa_status_t,
    >,
    pub hsa_signal_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_value_t,
            arg2: u32,
            arg3: *const hsa_agent_t,
            arg4: *mut hsa_signal_t,
        ) -> hsa_status_t,
    >,
    pub hsa_signal_destroy_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: hsa_signal_t) -> hsa_status_t>,
    pub hsa_signal_load_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t) -> hsa_signal_value_t,
    >,
    pub hsa_signal_load_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t) -> hsa_signal_value_t,
    >,
    pub hsa_signal_store_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_store_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_wait_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_condition_t,
            arg3: hsa_signal_value_t,
            arg4: u64,
            arg5: hsa_wait_state_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_wait_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_condition_t,
            arg3: hsa_signal_value_t,
            arg4: u64,
            arg5: hsa_wait_state_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_and_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_and_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_and_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_and_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_or_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_or_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_or_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_or_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_xor_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_xor_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_xor_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_xor_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_exchange_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_exchange_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_exchange_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_exchange_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_add_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_add_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_add_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_add_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_subtract_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_subtract_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_subtract_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_subtract_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_cas_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
            arg3: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_cas_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
            arg3: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_cas_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
            arg3: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_signal_cas_scacq_screl_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_t,
            arg2: hsa_signal_value_t,
            arg3: hsa_signal_value_t,
        ) -> hsa_signal_value_t,
    >,
    pub hsa_isa_from_name_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const ::core::ffi::c_char,
            arg2: *mut hsa_isa_t,
        ) -> hsa_status_t,
    >,
    pub hsa_isa_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_isa_t,
            arg2: hsa_isa_info_t,
            arg3: u32,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_isa_compatible_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_isa_t,
            arg2: hsa_isa_t,
            arg3: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_serialize_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_code_object_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: usize,
                    arg2: hsa_callback_data_t,
                    arg3: *mut *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: hsa_callback_data_t,
            arg4: *const ::core::ffi::c_char,
            arg5: *mut *mut ::core::ffi::c_void,
            arg6: *mut usize,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_deserialize_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *mut ::core::ffi::c_void,
            arg2: usize,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut hsa_code_object_t,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_code_object_t) -> hsa_status_t,
    >,
    pub hsa_code_object_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_code_object_t,
            arg2: hsa_code_object_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_get_symbol_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_code_object_t,
            arg2: *const ::core::ffi::c_char,
            arg3: *mut hsa_code_symbol_t,
        ) -> hsa_status_t,
    >,
    pub hsa_code_symbol_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_code_symbol_t,
            arg2: hsa_code_symbol_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_iterate_symbols_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_code_object_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_code_object_t,
                    arg2: hsa_code_symbol_t,
                    arg3: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_profile_t,
            arg2: hsa_executable_state_t,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut hsa_executable_t,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_destroy_fn:
        ::core::option::Option<unsafe extern "C-unwind" fn(arg1: hsa_executable_t) -> hsa_status_t>,
    pub hsa_executable_load_code_object_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_agent_t,
            arg3: hsa_code_object_t,
            arg4: *const ::core::ffi::c_char,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_freeze_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: *const ::core::ffi::c_char,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_executable_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_global_variable_define_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: *const ::core::ffi::c_char,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_agent_global_variable_define_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_agent_t,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_readonly_variable_define_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_agent_t,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_validate_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_executable_t, arg2: *mut u32) -> hsa_status_t,
    >,
    pub hsa_executable_get_symbol_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: *const ::core::ffi::c_char,
            arg3: *const ::core::ffi::c_char,
            arg4: hsa_agent_t,
            arg5: i32,
            arg6: *mut hsa_executable_symbol_t,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_symbol_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_symbol_t,
            arg2: hsa_executable_symbol_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_iterate_symbols_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_executable_t,
                    arg2: hsa_executable_symbol_t,
                    arg3: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_status_string_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_status_t,
            arg2: *mut *const ::core::ffi::c_char,
        ) -> hsa_status_t,
    >,
    pub hsa_extension_get_name_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: *mut *const ::core::ffi::c_char,
        ) -> hsa_status_t,
    >,
    pub hsa_system_major_extension_supported_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: u16,
            arg3: *mut u16,
            arg4: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_system_get_major_extension_table_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: u16,
            arg3: usize,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_agent_major_extension_supported_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u16,
            arg2: hsa_agent_t,
            arg3: u16,
            arg4: *mut u16,
            arg5: *mut bool,
        ) -> hsa_status_t,
    >,
    pub hsa_cache_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_cache_t,
            arg2: hsa_cache_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_agent_iterate_caches_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_cache_t,
                    arg2: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_signal_silent_store_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_silent_store_screlease_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_t, arg2: hsa_signal_value_t),
    >,
    pub hsa_signal_group_create_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: u32,
            arg2: *const hsa_signal_t,
            arg3: u32,
            arg4: *const hsa_agent_t,
            arg5: *mut hsa_signal_group_t,
        ) -> hsa_status_t,
    >,
    pub hsa_signal_group_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_signal_group_t) -> hsa_status_t,
    >,
    pub hsa_signal_group_wait_any_scacquire_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_group_t,
            arg2: *const hsa_signal_condition_t,
            arg3: *const hsa_signal_value_t,
            arg4: hsa_wait_state_t,
            arg5: *mut hsa_signal_t,
            arg6: *mut hsa_signal_value_t,
        ) -> hsa_status_t,
    >,
    pub hsa_signal_group_wait_any_relaxed_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_signal_group_t,
            arg2: *const hsa_signal_condition_t,
            arg3: *const hsa_signal_value_t,
            arg4: hsa_wait_state_t,
            arg5: *mut hsa_signal_t,
            arg6: *mut hsa_signal_value_t,
        ) -> hsa_status_t,
    >,
    pub hsa_agent_iterate_isas_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_agent_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_isa_t,
                    arg2: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_isa_get_info_alt_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_isa_t,
            arg2: hsa_isa_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_isa_get_exception_policies_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_isa_t,
            arg2: hsa_profile_t,
            arg3: *mut u16,
        ) -> hsa_status_t,
    >,
    pub hsa_isa_get_round_method_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_isa_t,
            arg2: hsa_fp_type_t,
            arg3: hsa_flush_mode_t,
            arg4: *mut hsa_round_method_t,
        ) -> hsa_status_t,
    >,
    pub hsa_wavefront_get_info_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_wavefront_t,
            arg2: hsa_wavefront_info_t,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_isa_iterate_wavefronts_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_isa_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_wavefront_t,
                    arg2: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_get_symbol_from_name_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_code_object_t,
            arg2: *const ::core::ffi::c_char,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut hsa_code_symbol_t,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_reader_create_from_file_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_file_t,
            arg2: *mut hsa_code_object_reader_t,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_reader_create_from_memory_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: *const ::core::ffi::c_void,
            arg2: usize,
            arg3: *mut hsa_code_object_reader_t,
        ) -> hsa_status_t,
    >,
    pub hsa_code_object_reader_destroy_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(arg1: hsa_code_object_reader_t) -> hsa_status_t,
    >,
    pub hsa_executable_create_alt_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_profile_t,
            arg2: hsa_default_float_rounding_mode_t,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut hsa_executable_t,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_load_program_code_object_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_code_object_reader_t,
            arg3: *const ::core::ffi::c_char,
            arg4: *mut hsa_loaded_code_object_t,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_load_agent_code_object_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_agent_t,
            arg3: hsa_code_object_reader_t,
            arg4: *const ::core::ffi::c_char,
            arg5: *mut hsa_loaded_code_object_t,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_validate_alt_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: *const ::core::ffi::c_char,
            arg3: *mut u32,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_get_symbol_by_name_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: *const ::core::ffi::c_char,
            arg3: *const hsa_agent_t,
            arg4: *mut hsa_executable_symbol_t,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_iterate_agent_symbols_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: hsa_agent_t,
            arg3: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_executable_t,
                    arg2: hsa_agent_t,
                    arg3: hsa_executable_symbol_t,
                    arg4: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg4: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_executable_iterate_program_symbols_fn: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            arg1: hsa_executable_t,
            arg2: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    arg1: hsa_executable_t,
                    arg2: hsa_executable_symbol_t,
                    arg3: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            arg3: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of CoreApiTable"][::core::mem::size_of::<CoreApiTable>() - 1016usize];
    ["Alignment of CoreApiTable"][::core::mem::align_of::<CoreApiTable>() - 8usize];
    ["Offset of field: CoreApiTable::version"]
        [::core::mem::offset_of!(CoreApiTable, version) - 0usize];
    ["Offset of field: CoreApiTable::hsa_init_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_init_fn) - 16usize];
    ["Offset of field: CoreApiTable::hsa_shut_down_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_shut_down_fn) - 24usize];
    ["Offset of field: CoreApiTable::hsa_system_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_system_get_info_fn) - 32usize];
    ["Offset of field: CoreApiTable::hsa_system_extension_supported_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_system_extension_supported_fn) - 40usize];
    ["Offset of field: CoreApiTable::hsa_system_get_extension_table_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_system_get_extension_table_fn) - 48usize];
    ["Offset of field: CoreApiTable::hsa_iterate_agents_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_iterate_agents_fn) - 56usize];
    ["Offset of field: CoreApiTable::hsa_agent_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_get_info_fn) - 64usize];
    ["Offset of field: CoreApiTable::hsa_queue_create_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_create_fn) - 72usize];
    ["Offset of field: CoreApiTable::hsa_soft_queue_create_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_soft_queue_create_fn) - 80usize];
    ["Offset of field: CoreApiTable::hsa_queue_destroy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_destroy_fn) - 88usize];
    ["Offset of field: CoreApiTable::hsa_queue_inactivate_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_inactivate_fn) - 96usize];
    ["Offset of field: CoreApiTable::hsa_queue_load_read_index_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_load_read_index_scacquire_fn) - 104usize];
    ["Offset of field: CoreApiTable::hsa_queue_load_read_index_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_load_read_index_relaxed_fn) - 112usize];
    ["Offset of field: CoreApiTable::hsa_queue_load_write_index_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_load_write_index_scacquire_fn) - 120usize];
    ["Offset of field: CoreApiTable::hsa_queue_load_write_index_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_load_write_index_relaxed_fn) - 128usize];
    ["Offset of field: CoreApiTable::hsa_queue_store_write_index_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_store_write_index_relaxed_fn) - 136usize];
    ["Offset of field: CoreApiTable::hsa_queue_store_write_index_screlease_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_queue_store_write_index_screlease_fn
    ) - 144usize];
    ["Offset of field: CoreApiTable::hsa_queue_cas_write_index_scacq_screl_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_queue_cas_write_index_scacq_screl_fn
    ) - 152usize];
    ["Offset of field: CoreApiTable::hsa_queue_cas_write_index_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_cas_write_index_scacquire_fn) - 160usize];
    ["Offset of field: CoreApiTable::hsa_queue_cas_write_index_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_cas_write_index_relaxed_fn) - 168usize];
    ["Offset of field: CoreApiTable::hsa_queue_cas_write_index_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_cas_write_index_screlease_fn) - 176usize];
    ["Offset of field: CoreApiTable::hsa_queue_add_write_index_scacq_screl_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_queue_add_write_index_scacq_screl_fn
    ) - 184usize];
    ["Offset of field: CoreApiTable::hsa_queue_add_write_index_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_add_write_index_scacquire_fn) - 192usize];
    ["Offset of field: CoreApiTable::hsa_queue_add_write_index_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_add_write_index_relaxed_fn) - 200usize];
    ["Offset of field: CoreApiTable::hsa_queue_add_write_index_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_add_write_index_screlease_fn) - 208usize];
    ["Offset of field: CoreApiTable::hsa_queue_store_read_index_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_store_read_index_relaxed_fn) - 216usize];
    ["Offset of field: CoreApiTable::hsa_queue_store_read_index_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_queue_store_read_index_screlease_fn) - 224usize];
    ["Offset of field: CoreApiTable::hsa_agent_iterate_regions_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_iterate_regions_fn) - 232usize];
    ["Offset of field: CoreApiTable::hsa_region_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_region_get_info_fn) - 240usize];
    ["Offset of field: CoreApiTable::hsa_agent_get_exception_policies_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_get_exception_policies_fn) - 248usize];
    ["Offset of field: CoreApiTable::hsa_agent_extension_supported_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_extension_supported_fn) - 256usize];
    ["Offset of field: CoreApiTable::hsa_memory_register_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_memory_register_fn) - 264usize];
    ["Offset of field: CoreApiTable::hsa_memory_deregister_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_memory_deregister_fn) - 272usize];
    ["Offset of field: CoreApiTable::hsa_memory_allocate_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_memory_allocate_fn) - 280usize];
    ["Offset of field: CoreApiTable::hsa_memory_free_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_memory_free_fn) - 288usize];
    ["Offset of field: CoreApiTable::hsa_memory_copy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_memory_copy_fn) - 296usize];
    ["Offset of field: CoreApiTable::hsa_memory_assign_agent_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_memory_assign_agent_fn) - 304usize];
    ["Offset of field: CoreApiTable::hsa_signal_create_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_create_fn) - 312usize];
    ["Offset of field: CoreApiTable::hsa_signal_destroy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_destroy_fn) - 320usize];
    ["Offset of field: CoreApiTable::hsa_signal_load_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_load_relaxed_fn) - 328usize];
    ["Offset of field: CoreApiTable::hsa_signal_load_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_load_scacquire_fn) - 336usize];
    ["Offset of field: CoreApiTable::hsa_signal_store_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_store_relaxed_fn) - 344usize];
    ["Offset of field: CoreApiTable::hsa_signal_store_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_store_screlease_fn) - 352usize];
    ["Offset of field: CoreApiTable::hsa_signal_wait_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_wait_relaxed_fn) - 360usize];
    ["Offset of field: CoreApiTable::hsa_signal_wait_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_wait_scacquire_fn) - 368usize];
    ["Offset of field: CoreApiTable::hsa_signal_and_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_and_relaxed_fn) - 376usize];
    ["Offset of field: CoreApiTable::hsa_signal_and_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_and_scacquire_fn) - 384usize];
    ["Offset of field: CoreApiTable::hsa_signal_and_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_and_screlease_fn) - 392usize];
    ["Offset of field: CoreApiTable::hsa_signal_and_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_and_scacq_screl_fn) - 400usize];
    ["Offset of field: CoreApiTable::hsa_signal_or_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_or_relaxed_fn) - 408usize];
    ["Offset of field: CoreApiTable::hsa_signal_or_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_or_scacquire_fn) - 416usize];
    ["Offset of field: CoreApiTable::hsa_signal_or_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_or_screlease_fn) - 424usize];
    ["Offset of field: CoreApiTable::hsa_signal_or_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_or_scacq_screl_fn) - 432usize];
    ["Offset of field: CoreApiTable::hsa_signal_xor_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_xor_relaxed_fn) - 440usize];
    ["Offset of field: CoreApiTable::hsa_signal_xor_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_xor_scacquire_fn) - 448usize];
    ["Offset of field: CoreApiTable::hsa_signal_xor_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_xor_screlease_fn) - 456usize];
    ["Offset of field: CoreApiTable::hsa_signal_xor_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_xor_scacq_screl_fn) - 464usize];
    ["Offset of field: CoreApiTable::hsa_signal_exchange_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_exchange_relaxed_fn) - 472usize];
    ["Offset of field: CoreApiTable::hsa_signal_exchange_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_exchange_scacquire_fn) - 480usize];
    ["Offset of field: CoreApiTable::hsa_signal_exchange_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_exchange_screlease_fn) - 488usize];
    ["Offset of field: CoreApiTable::hsa_signal_exchange_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_exchange_scacq_screl_fn) - 496usize];
    ["Offset of field: CoreApiTable::hsa_signal_add_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_add_relaxed_fn) - 504usize];
    ["Offset of field: CoreApiTable::hsa_signal_add_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_add_scacquire_fn) - 512usize];
    ["Offset of field: CoreApiTable::hsa_signal_add_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_add_screlease_fn) - 520usize];
    ["Offset of field: CoreApiTable::hsa_signal_add_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_add_scacq_screl_fn) - 528usize];
    ["Offset of field: CoreApiTable::hsa_signal_subtract_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_subtract_relaxed_fn) - 536usize];
    ["Offset of field: CoreApiTable::hsa_signal_subtract_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_subtract_scacquire_fn) - 544usize];
    ["Offset of field: CoreApiTable::hsa_signal_subtract_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_subtract_screlease_fn) - 552usize];
    ["Offset of field: CoreApiTable::hsa_signal_subtract_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_subtract_scacq_screl_fn) - 560usize];
    ["Offset of field: CoreApiTable::hsa_signal_cas_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_cas_relaxed_fn) - 568usize];
    ["Offset of field: CoreApiTable::hsa_signal_cas_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_cas_scacquire_fn) - 576usize];
    ["Offset of field: CoreApiTable::hsa_signal_cas_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_cas_screlease_fn) - 584usize];
    ["Offset of field: CoreApiTable::hsa_signal_cas_scacq_screl_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_cas_scacq_screl_fn) - 592usize];
    ["Offset of field: CoreApiTable::hsa_isa_from_name_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_from_name_fn) - 600usize];
    ["Offset of field: CoreApiTable::hsa_isa_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_get_info_fn) - 608usize];
    ["Offset of field: CoreApiTable::hsa_isa_compatible_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_compatible_fn) - 616usize];
    ["Offset of field: CoreApiTable::hsa_code_object_serialize_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_serialize_fn) - 624usize];
    ["Offset of field: CoreApiTable::hsa_code_object_deserialize_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_deserialize_fn) - 632usize];
    ["Offset of field: CoreApiTable::hsa_code_object_destroy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_destroy_fn) - 640usize];
    ["Offset of field: CoreApiTable::hsa_code_object_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_get_info_fn) - 648usize];
    ["Offset of field: CoreApiTable::hsa_code_object_get_symbol_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_get_symbol_fn) - 656usize];
    ["Offset of field: CoreApiTable::hsa_code_symbol_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_symbol_get_info_fn) - 664usize];
    ["Offset of field: CoreApiTable::hsa_code_object_iterate_symbols_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_iterate_symbols_fn) - 672usize];
    ["Offset of field: CoreApiTable::hsa_executable_create_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_create_fn) - 680usize];
    ["Offset of field: CoreApiTable::hsa_executable_destroy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_destroy_fn) - 688usize];
    ["Offset of field: CoreApiTable::hsa_executable_load_code_object_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_load_code_object_fn) - 696usize];
    ["Offset of field: CoreApiTable::hsa_executable_freeze_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_freeze_fn) - 704usize];
    ["Offset of field: CoreApiTable::hsa_executable_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_get_info_fn) - 712usize];
    ["Offset of field: CoreApiTable::hsa_executable_global_variable_define_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_global_variable_define_fn
    ) - 720usize];
    ["Offset of field: CoreApiTable::hsa_executable_agent_global_variable_define_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_agent_global_variable_define_fn
    ) - 728usize];
    ["Offset of field: CoreApiTable::hsa_executable_readonly_variable_define_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_readonly_variable_define_fn
    ) - 736usize];
    ["Offset of field: CoreApiTable::hsa_executable_validate_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_validate_fn) - 744usize];
    ["Offset of field: CoreApiTable::hsa_executable_get_symbol_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_get_symbol_fn) - 752usize];
    ["Offset of field: CoreApiTable::hsa_executable_symbol_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_symbol_get_info_fn) - 760usize];
    ["Offset of field: CoreApiTable::hsa_executable_iterate_symbols_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_iterate_symbols_fn) - 768usize];
    ["Offset of field: CoreApiTable::hsa_status_string_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_status_string_fn) - 776usize];
    ["Offset of field: CoreApiTable::hsa_extension_get_name_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_extension_get_name_fn) - 784usize];
    ["Offset of field: CoreApiTable::hsa_system_major_extension_supported_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_system_major_extension_supported_fn) - 792usize];
    ["Offset of field: CoreApiTable::hsa_system_get_major_extension_table_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_system_get_major_extension_table_fn) - 800usize];
    ["Offset of field: CoreApiTable::hsa_agent_major_extension_supported_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_major_extension_supported_fn) - 808usize];
    ["Offset of field: CoreApiTable::hsa_cache_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_cache_get_info_fn) - 816usize];
    ["Offset of field: CoreApiTable::hsa_agent_iterate_caches_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_iterate_caches_fn) - 824usize];
    ["Offset of field: CoreApiTable::hsa_signal_silent_store_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_silent_store_relaxed_fn) - 832usize];
    ["Offset of field: CoreApiTable::hsa_signal_silent_store_screlease_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_silent_store_screlease_fn) - 840usize];
    ["Offset of field: CoreApiTable::hsa_signal_group_create_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_group_create_fn) - 848usize];
    ["Offset of field: CoreApiTable::hsa_signal_group_destroy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_group_destroy_fn) - 856usize];
    ["Offset of field: CoreApiTable::hsa_signal_group_wait_any_scacquire_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_group_wait_any_scacquire_fn) - 864usize];
    ["Offset of field: CoreApiTable::hsa_signal_group_wait_any_relaxed_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_signal_group_wait_any_relaxed_fn) - 872usize];
    ["Offset of field: CoreApiTable::hsa_agent_iterate_isas_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_agent_iterate_isas_fn) - 880usize];
    ["Offset of field: CoreApiTable::hsa_isa_get_info_alt_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_get_info_alt_fn) - 888usize];
    ["Offset of field: CoreApiTable::hsa_isa_get_exception_policies_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_get_exception_policies_fn) - 896usize];
    ["Offset of field: CoreApiTable::hsa_isa_get_round_method_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_get_round_method_fn) - 904usize];
    ["Offset of field: CoreApiTable::hsa_wavefront_get_info_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_wavefront_get_info_fn) - 912usize];
    ["Offset of field: CoreApiTable::hsa_isa_iterate_wavefronts_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_isa_iterate_wavefronts_fn) - 920usize];
    ["Offset of field: CoreApiTable::hsa_code_object_get_symbol_from_name_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_get_symbol_from_name_fn) - 928usize];
    ["Offset of field: CoreApiTable::hsa_code_object_reader_create_from_file_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_code_object_reader_create_from_file_fn
    ) - 936usize];
    ["Offset of field: CoreApiTable::hsa_code_object_reader_create_from_memory_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_code_object_reader_create_from_memory_fn
    ) - 944usize];
    ["Offset of field: CoreApiTable::hsa_code_object_reader_destroy_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_code_object_reader_destroy_fn) - 952usize];
    ["Offset of field: CoreApiTable::hsa_executable_create_alt_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_create_alt_fn) - 960usize];
    ["Offset of field: CoreApiTable::hsa_executable_load_program_code_object_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_load_program_code_object_fn
    ) - 968usize];
    ["Offset of field: CoreApiTable::hsa_executable_load_agent_code_object_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_load_agent_code_object_fn
    ) - 976usize];
    ["Offset of field: CoreApiTable::hsa_executable_validate_alt_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_validate_alt_fn) - 984usize];
    ["Offset of field: CoreApiTable::hsa_executable_get_symbol_by_name_fn"]
        [::core::mem::offset_of!(CoreApiTable, hsa_executable_get_symbol_by_name_fn) - 992usize];
    ["Offset of field: CoreApiTable::hsa_executable_iterate_agent_symbols_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_iterate_agent_symbols_fn
    ) - 1000usize];
    ["Offset of field: CoreApiTable::hsa_executable_iterate_program_symbols_fn"][::core::mem::offset_of!(
        CoreApiTable,
        hsa_executable_iterate_program_symbols_fn
    ) - 1008usize];
};
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct HsaApiTable {
    pub version: ApiTableVersion,
    pub core_: *mut CoreApiTable,
    pub amd_ext_: *mut AmdExtTable,
    pub finalizer_ext_: *mut FinalizerExtTable,
    pub image_ext_: *mut ImageExtTable,
    pub tools_: *mut ToolsApiTable,
    pub pc_sampling_ext_: *mut PcSamplingExtTable,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of HsaApiTable"][::core::mem::size_of::<HsaApiTable>() - 64usize];
    ["Alignment of HsaApiTable"][::core::mem::align_of::<HsaApiTable>() - 8usize];
    ["Offset of field: HsaApiTable::version"]
        [::core::mem::offset_of!(HsaApiTable, version) - 0usize];
    ["Offset of field: HsaApiTable::core_"][::core::mem::offset_of!(HsaApiTable, core_) - 16usize];
    ["Offset of field: HsaApiTable::amd_ext_"]
        [::core::mem::offset_of!(HsaApiTable, amd_ext_) - 24usize];
    ["Offset of field: HsaApiTable::finalizer_ext_"]
        [::core::mem::offset_of!(HsaApiTable, finalizer_ext_) - 32usize];
    ["Offset of field: HsaApiTable::image_ext_"]
        [::core::mem::offset_of!(HsaApiTable, image_ext_) - 40usize];
    ["Offset of field: HsaApiTable::tools_"]
        [::core::mem::offset_of!(HsaApiTable, tools_) - 48usize];
    ["Offset of field: HsaApiTable::pc_sampling_ext_"]
        [::core::mem::offset_of!(HsaApiTable, pc_sampling_ext_) - 56usize];
};
impl Default for HsaApiTable {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
impl hsa_ven_amd_loader_code_object_storage_type_t {
    pub const HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_NONE:
        hsa_ven_amd_loader_code_object_storage_type_t =
        hsa_ven_amd_loader_code_object_storage_type_t(0);
    pub const HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_FILE:
        hsa_ven_amd_loader_code_object_storage_type_t =
        hsa_ven_amd_loader_code_object_storage_type_t(1);
    pub const HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY:
        hsa_ven_amd_loader_code_object_storage_type_t =
        hsa_ven_amd_loader_code_object_storage_type_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ven_amd_loader_code_object_storage_type_t(pub ::core::ffi::c_uint);
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hsa_ven_amd_loader_segment_descriptor_s {
    pub agent: hsa_agent_t,
    pub executable: hsa_executable_t,
    pub code_object_storage_type: hsa_ven_amd_loader_code_object_storage_type_t,
    pub code_object_storage_base: *const ::core::ffi::c_void,
    pub code_object_storage_size: usize,
    pub code_object_storage_offset: usize,
    pub segment_base: *const ::core::ffi::c_void,
    pub segment_size: usize,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_loader_segment_descriptor_s"]
        [::core::mem::size_of::<hsa_ven_amd_loader_segment_descriptor_s>() - 64usize];
    ["Alignment of hsa_ven_amd_loader_segment_descriptor_s"]
        [::core::mem::align_of::<hsa_ven_amd_loader_segment_descriptor_s>() - 8usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::agent"]
        [::core::mem::offset_of!(hsa_ven_amd_loader_segment_descriptor_s, agent) - 0usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::executable"]
        [::core::mem::offset_of!(hsa_ven_amd_loader_segment_descriptor_s, executable) - 8usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::code_object_storage_type"][::core::mem::offset_of!(
        hsa_ven_amd_loader_segment_descriptor_s,
        code_object_storage_type
    )
        - 16usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::code_object_storage_base"][::core::mem::offset_of!(
        hsa_ven_amd_loader_segment_descriptor_s,
        code_object_storage_base
    )
        - 24usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::code_object_storage_size"][::core::mem::offset_of!(
        hsa_ven_amd_loader_segment_descriptor_s,
        code_object_storage_size
    )
        - 32usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::code_object_storage_offset"][::core::mem::offset_of!(
        hsa_ven_amd_loader_segment_descriptor_s,
        code_object_storage_offset
    )
        - 40usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::segment_base"]
        [::core::mem::offset_of!(hsa_ven_amd_loader_segment_descriptor_s, segment_base) - 48usize];
    ["Offset of field: hsa_ven_amd_loader_segment_descriptor_s::segment_size"]
        [::core::mem::offset_of!(hsa_ven_amd_loader_segment_descriptor_s, segment_size) - 56usize];
};
impl Default for hsa_ven_amd_loader_segment_descriptor_s {
    fn default() -> Self {
        let mut s = ::core::mem::MaybeUninit::<Self>::uninit();
        unsafe {
            ::core::ptr::write_bytes(s.as_mut_ptr(), 0, 1);
            s.assume_init()
        }
    }
}
pub type hsa_ven_amd_loader_segment_descriptor_t = hsa_ven_amd_loader_segment_descriptor_s;
impl hsa_ven_amd_loader_loaded_code_object_kind_t {
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_PROGRAM:
        hsa_ven_amd_loader_loaded_code_object_kind_t =
        hsa_ven_amd_loader_loaded_code_object_kind_t(1);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT:
        hsa_ven_amd_loader_loaded_code_object_kind_t =
        hsa_ven_amd_loader_loaded_code_object_kind_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ven_amd_loader_loaded_code_object_kind_t(pub ::core::ffi::c_uint);
impl hsa_ven_amd_loader_loaded_code_object_info_e {
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_EXECUTABLE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(1);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(2);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(3);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(4);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(5);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(6);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_FILE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(7);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(8);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(9);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(10);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(11);
    pub const HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI:
        hsa_ven_amd_loader_loaded_code_object_info_e =
        hsa_ven_amd_loader_loaded_code_object_info_e(12);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct hsa_ven_amd_loader_loaded_code_object_info_e(pub ::core::ffi::c_uint);
pub use self::hsa_ven_amd_loader_loaded_code_object_info_e as hsa_ven_amd_loader_loaded_code_object_info_t;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ven_amd_loader_1_00_pfn_s {
    pub hsa_ven_amd_loader_query_host_address: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            host_address: *mut *const ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_segment_descriptors: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            segment_descriptors: *mut hsa_ven_amd_loader_segment_descriptor_t,
            num_segment_descriptors: *mut usize,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_executable: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            executable: *mut hsa_executable_t,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_loader_1_00_pfn_s"]
        [::core::mem::size_of::<hsa_ven_amd_loader_1_00_pfn_s>() - 24usize];
    ["Alignment of hsa_ven_amd_loader_1_00_pfn_s"]
        [::core::mem::align_of::<hsa_ven_amd_loader_1_00_pfn_s>() - 8usize];
    ["Offset of field: hsa_ven_amd_loader_1_00_pfn_s::hsa_ven_amd_loader_query_host_address"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_00_pfn_s,
        hsa_ven_amd_loader_query_host_address
    )
        - 0usize];
    ["Offset of field: hsa_ven_amd_loader_1_00_pfn_s::hsa_ven_amd_loader_query_segment_descriptors"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_00_pfn_s , hsa_ven_amd_loader_query_segment_descriptors) - 8usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_00_pfn_s::hsa_ven_amd_loader_query_executable"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_00_pfn_s,
        hsa_ven_amd_loader_query_executable
    )
        - 16usize];
};
pub type hsa_ven_amd_loader_1_00_pfn_t = hsa_ven_amd_loader_1_00_pfn_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ven_amd_loader_1_01_pfn_s {
    pub hsa_ven_amd_loader_query_host_address: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            host_address: *mut *const ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_segment_descriptors: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            segment_descriptors: *mut hsa_ven_amd_loader_segment_descriptor_t,
            num_segment_descriptors: *mut usize,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_executable: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            executable: *mut hsa_executable_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_executable_iterate_loaded_code_objects: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            executable: hsa_executable_t,
            callback: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    executable: hsa_executable_t,
                    loaded_code_object: hsa_loaded_code_object_t,
                    data: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            data: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_loaded_code_object_get_info: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            loaded_code_object: hsa_loaded_code_object_t,
            attribute: hsa_ven_amd_loader_loaded_code_object_info_t,
            value: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_loader_1_01_pfn_s"]
        [::core::mem::size_of::<hsa_ven_amd_loader_1_01_pfn_s>() - 40usize];
    ["Alignment of hsa_ven_amd_loader_1_01_pfn_s"]
        [::core::mem::align_of::<hsa_ven_amd_loader_1_01_pfn_s>() - 8usize];
    ["Offset of field: hsa_ven_amd_loader_1_01_pfn_s::hsa_ven_amd_loader_query_host_address"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_01_pfn_s,
        hsa_ven_amd_loader_query_host_address
    )
        - 0usize];
    ["Offset of field: hsa_ven_amd_loader_1_01_pfn_s::hsa_ven_amd_loader_query_segment_descriptors"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_01_pfn_s , hsa_ven_amd_loader_query_segment_descriptors) - 8usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_01_pfn_s::hsa_ven_amd_loader_query_executable"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_01_pfn_s,
        hsa_ven_amd_loader_query_executable
    )
        - 16usize];
    ["Offset of field: hsa_ven_amd_loader_1_01_pfn_s::hsa_ven_amd_loader_executable_iterate_loaded_code_objects"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_01_pfn_s , hsa_ven_amd_loader_executable_iterate_loaded_code_objects) - 24usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_01_pfn_s::hsa_ven_amd_loader_loaded_code_object_get_info"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_01_pfn_s , hsa_ven_amd_loader_loaded_code_object_get_info) - 32usize] ;
};
pub type hsa_ven_amd_loader_1_01_pfn_t = hsa_ven_amd_loader_1_01_pfn_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ven_amd_loader_1_02_pfn_s {
    pub hsa_ven_amd_loader_query_host_address: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            host_address: *mut *const ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_segment_descriptors: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            segment_descriptors: *mut hsa_ven_amd_loader_segment_descriptor_t,
            num_segment_descriptors: *mut usize,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_executable: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            executable: *mut hsa_executable_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_executable_iterate_loaded_code_objects: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            executable: hsa_executable_t,
            callback: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    executable: hsa_executable_t,
                    loaded_code_object: hsa_loaded_code_object_t,
                    data: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            data: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_loaded_code_object_get_info: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            loaded_code_object: hsa_loaded_code_object_t,
            attribute: hsa_ven_amd_loader_loaded_code_object_info_t,
            value: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size:
        ::core::option::Option<
            unsafe extern "C-unwind" fn(
                file: hsa_file_t,
                offset: usize,
                size: usize,
                code_object_reader: *mut hsa_code_object_reader_t,
            ) -> hsa_status_t,
        >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_loader_1_02_pfn_s"]
        [::core::mem::size_of::<hsa_ven_amd_loader_1_02_pfn_s>() - 48usize];
    ["Alignment of hsa_ven_amd_loader_1_02_pfn_s"]
        [::core::mem::align_of::<hsa_ven_amd_loader_1_02_pfn_s>() - 8usize];
    ["Offset of field: hsa_ven_amd_loader_1_02_pfn_s::hsa_ven_amd_loader_query_host_address"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_02_pfn_s,
        hsa_ven_amd_loader_query_host_address
    )
        - 0usize];
    ["Offset of field: hsa_ven_amd_loader_1_02_pfn_s::hsa_ven_amd_loader_query_segment_descriptors"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_02_pfn_s , hsa_ven_amd_loader_query_segment_descriptors) - 8usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_02_pfn_s::hsa_ven_amd_loader_query_executable"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_02_pfn_s,
        hsa_ven_amd_loader_query_executable
    )
        - 16usize];
    ["Offset of field: hsa_ven_amd_loader_1_02_pfn_s::hsa_ven_amd_loader_executable_iterate_loaded_code_objects"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_02_pfn_s , hsa_ven_amd_loader_executable_iterate_loaded_code_objects) - 24usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_02_pfn_s::hsa_ven_amd_loader_loaded_code_object_get_info"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_02_pfn_s , hsa_ven_amd_loader_loaded_code_object_get_info) - 32usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_02_pfn_s::hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_02_pfn_s , hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size) - 40usize] ;
};
pub type hsa_ven_amd_loader_1_02_pfn_t = hsa_ven_amd_loader_1_02_pfn_s;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct hsa_ven_amd_loader_1_03_pfn_s {
    pub hsa_ven_amd_loader_query_host_address: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            host_address: *mut *const ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_segment_descriptors: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            segment_descriptors: *mut hsa_ven_amd_loader_segment_descriptor_t,
            num_segment_descriptors: *mut usize,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_query_executable: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            device_address: *const ::core::ffi::c_void,
            executable: *mut hsa_executable_t,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_executable_iterate_loaded_code_objects: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            executable: hsa_executable_t,
            callback: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    executable: hsa_executable_t,
                    loaded_code_object: hsa_loaded_code_object_t,
                    data: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            data: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_loaded_code_object_get_info: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            loaded_code_object: hsa_loaded_code_object_t,
            attribute: hsa_ven_amd_loader_loaded_code_object_info_t,
            value: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
    pub hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size:
        ::core::option::Option<
            unsafe extern "C-unwind" fn(
                file: hsa_file_t,
                offset: usize,
                size: usize,
                code_object_reader: *mut hsa_code_object_reader_t,
            ) -> hsa_status_t,
        >,
    pub hsa_ven_amd_loader_iterate_executables: ::core::option::Option<
        unsafe extern "C-unwind" fn(
            callback: ::core::option::Option<
                unsafe extern "C-unwind" fn(
                    executable: hsa_executable_t,
                    data: *mut ::core::ffi::c_void,
                ) -> hsa_status_t,
            >,
            data: *mut ::core::ffi::c_void,
        ) -> hsa_status_t,
    >,
}
#[allow(clippy::unnecessary_operation, clippy::identity_op)]
const _: () = {
    ["Size of hsa_ven_amd_loader_1_03_pfn_s"]
        [::core::mem::size_of::<hsa_ven_amd_loader_1_03_pfn_s>() - 56usize];
    ["Alignment of hsa_ven_amd_loader_1_03_pfn_s"]
        [::core::mem::align_of::<hsa_ven_amd_loader_1_03_pfn_s>() - 8usize];
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_query_host_address"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_03_pfn_s,
        hsa_ven_amd_loader_query_host_address
    )
        - 0usize];
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_query_segment_descriptors"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_03_pfn_s , hsa_ven_amd_loader_query_segment_descriptors) - 8usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_query_executable"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_03_pfn_s,
        hsa_ven_amd_loader_query_executable
    )
        - 16usize];
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_executable_iterate_loaded_code_objects"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_03_pfn_s , hsa_ven_amd_loader_executable_iterate_loaded_code_objects) - 24usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_loaded_code_object_get_info"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_03_pfn_s , hsa_ven_amd_loader_loaded_code_object_get_info) - 32usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size"] [:: core :: mem :: offset_of ! (hsa_ven_amd_loader_1_03_pfn_s , hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size) - 40usize] ;
    ["Offset of field: hsa_ven_amd_loader_1_03_pfn_s::hsa_ven_amd_loader_iterate_executables"][::core::mem::offset_of!(
        hsa_ven_amd_loader_1_03_pfn_s,
        hsa_ven_amd_loader_iterate_executables
    )
        - 48usize];
};
pub type hsa_ven_amd_loader_1_03_pfn_t = hsa_ven_amd_loader_1_03_pfn_s;
