// The memory behind a queue's and a signal's handle, for programs that reach it without the
// runtime's functions, and a way to bring the software GPU to rest before they look at it.
#pragma once

#include <dlfcn.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include "harness.hpp"

namespace test {

inline amd_queue_t &fields_of(const Queue &queue) { return *reinterpret_cast<amd_queue_t *>(queue.raw); }

inline amd_signal_t &fields_of(hsa_signal_t signal) { return *reinterpret_cast<amd_signal_t *>(signal.handle); }

inline uint64_t read_index_field(const Queue &queue) {
  return __atomic_load_n(&fields_of(queue).read_dispatch_id, __ATOMIC_ACQUIRE);
}

inline uint64_t write_index_field(const Queue &queue) {
  return __atomic_load_n(&fields_of(queue).write_dispatch_id, __ATOMIC_ACQUIRE);
}

inline int64_t value_field(hsa_signal_t signal) { return __atomic_load_n(&fields_of(signal).value, __ATOMIC_ACQUIRE); }

// Builds a signal without the runtime, in memory that the host and the GPU can both reach.
inline hsa_signal_t build_signal(amd_signal_t *memory, int64_t value) {
  *memory = amd_signal_t{};
  memory->kind = AMD_SIGNAL_KIND_USER;
  memory->value = value;
  return {reinterpret_cast<uint64_t>(memory)};
}

inline Packet &slot_of(const Queue &queue, uint64_t index) {
  return static_cast<Packet *>(queue.raw->base_address)[index & (queue.raw->size - 1)];
}

inline bool slot_is_invalid(const Queue &queue, uint64_t index) {
  return (load(&slot_of(queue, index).words[0]) & 0xff) == HSA_PACKET_TYPE_INVALID;
}

// Whether the slot holds this packet. The header's two reserved bits are not compared.
inline bool slot_holds(const Queue &queue, uint64_t index, const Packet &packet) {
  constexpr uint32_t RESERVED = 3U << 14;
  const Packet &slot = slot_of(queue, index);
  return (load(&slot.words[0]) & ~RESERVED) == packet.words[0] &&
         std::memcmp(&slot.words[1], &packet.words[1], sizeof(Packet) - sizeof(uint32_t)) == 0;
}

// The doorbell's address, as the queue's doorbell signal holds it.
inline volatile uint64_t *doorbell_in_signal(const Queue &queue) {
  const amd_signal_t &signal = fields_of(queue.raw->doorbell_signal);
  CHECK_EQ(signal.kind, AMD_SIGNAL_KIND_DOORBELL);
  return signal.hardware_doorbell_ptr;
}

// The doorbell's address, as `hsa_amd_queue_get_info` gives it. It is null before ROCm 6.2, which
// lacks that function.
inline volatile uint64_t *doorbell_from_info(const Queue &queue) {
  using GetInfo = hsa_status_t (*)(hsa_queue_t *, int, void *);
  static const auto get_info = reinterpret_cast<GetInfo>(dlsym(RTLD_DEFAULT, "hsa_amd_queue_get_info"));
  constexpr int DOORBELL_ID = 1;
  uint64_t *address = nullptr;
  if (get_info != nullptr) {
    HSA(get_info(queue.raw, DOORBELL_ID, &address));
    CHECK(address != nullptr);
  }
  return address;
}

inline void ring_at(volatile uint64_t *doorbell, uint64_t index) { __atomic_store_n(doorbell, index, __ATOMIC_RELEASE); }

// Returns once the software GPU can start and end nothing more without the host.
inline void settle() {
  static const auto function = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "aqltap_softgpu_settle"));
  CHECK(function != nullptr);
  function();
}

}  // namespace test
