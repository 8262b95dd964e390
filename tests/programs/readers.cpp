// Loads the test kernels in each way that the runtime offers, runs one of them, and saves what was
// loaded in two files. `image` holds the code as it is in the GPU's memory, and `storage` holds the
// ELF file that the runtime shows to debuggers.
#include <hsa/hsa_ven_amd_loader.h>

#include <fstream>
#include <functional>
#include <iterator>

#include "harness.hpp"

using namespace test;

namespace {

using Bytes = std::vector<char>;
using Load = std::function<hsa_status_t(hsa_executable_t, hsa_agent_t)>;

const char *kernels_path() {
  const char *path = std::getenv("TEST_KERNELS");
  CHECK(path != nullptr);
  return path;
}

Bytes read_kernels() {
  std::ifstream file(kernels_path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void save(const char *path, const char *bytes, size_t size) {
  CHECK(std::ofstream(path, std::ios::binary).write(bytes, static_cast<std::streamsize>(size)).good());
}

hsa_ven_amd_loader_1_02_pfn_t vendor_table() {
  hsa_ven_amd_loader_1_02_pfn_t table{};
  HSA(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof table, &table));
  return table;
}

template <class T>
T ask(hsa_loaded_code_object_t loaded, hsa_ven_amd_loader_loaded_code_object_info_t attribute) {
  T value{};
  HSA(vendor_table().hsa_ven_amd_loader_loaded_code_object_get_info(loaded, attribute, &value));
  return value;
}

// Saves the executable's loaded code in the files `image` and `storage`, and reports the offset of
// the kernel's descriptor within `image`.
void read_back(const Gpu &gpu, hsa_executable_t executable, const Kernel &kernel) {
  hsa_loaded_code_object_t loaded{};
  const auto keep = [](hsa_executable_t, hsa_loaded_code_object_t one, void *found) {
    *static_cast<hsa_loaded_code_object_t *>(found) = one;
    return HSA_STATUS_SUCCESS;
  };
  HSA(vendor_table().hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, keep, &loaded));
  char *base = ask<char *>(loaded, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE);
  const auto size = ask<uint64_t>(loaded, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE);
  char *image = gpu.allocate<char>(size);
  HSA(hsa_memory_copy(image, base, size));
  save("image", image, size);
  report("descriptor", kernel.object - reinterpret_cast<uint64_t>(base));
  save("storage",
       ask<char *>(loaded, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE),
       ask<uint64_t>(loaded, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE));
}

// Loads the kernels with `load` on each GPU, and runs one of them. It does so twice for each GPU,
// so that the runtime reuses the handles of the first load.
void load_and_run(const Load &load) {
  const size_t gpus = agents(HSA_DEVICE_TYPE_GPU).size();
  for (size_t round = 0; round < 2 * gpus; ++round) {
    const Gpu gpu(round % gpus);
    Executable code = gpu.kernels;
    HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &code.raw));
    HSA(load(code.raw, gpu.agent));
    HSA(hsa_executable_freeze(code.raw, nullptr));

    uint32_t *word = gpu.allocate();
    const Kernel kernel = code.kernel("add_word");
    const Queue queue = gpu.queue();
    queue.run(dispatch(kernel, gpu.call("add_word", word, 7).dispatch.kernarg_address));
    CHECK_EQ(test::load(word), 7);
    read_back(gpu, code.raw, kernel);
    queue.destroy();
    HSA(hsa_executable_destroy(code.raw));
    gpu.kernels.destroy();
  }
}

void load_and_run(hsa_code_object_reader_t reader) {
  load_and_run([&](hsa_executable_t executable, hsa_agent_t agent) {
    return hsa_executable_load_agent_code_object(executable, agent, reader, nullptr, nullptr);
  });
  HSA(hsa_code_object_reader_destroy(reader));
}

void memory() {
  const Runtime runtime;
  const Bytes bytes = read_kernels();
  hsa_code_object_reader_t reader{};
  HSA(hsa_code_object_reader_create_from_memory(bytes.data(), bytes.size(), &reader));
  load_and_run(reader);
  CHECK(bytes == read_kernels());
}

void file() {
  const Runtime runtime;
  const int descriptor = open(kernels_path(), O_RDONLY | O_CLOEXEC);
  CHECK(descriptor >= 0);
  hsa_code_object_reader_t reader{};
  HSA(hsa_code_object_reader_create_from_file(descriptor, &reader));
  report("file_offset", lseek(descriptor, 0, SEEK_CUR));
  close(descriptor);
  load_and_run(reader);
}

// Loads a code object from the middle of a larger file. The file is closed and deleted after the
// reader has been created, and before the code is loaded.
void part_of_a_file(const hsa_ven_amd_loader_1_02_pfn_t &table) {
  constexpr size_t OFFSET = 5000;
  Bytes bytes = read_kernels();
  const size_t size = bytes.size();
  bytes.insert(bytes.begin(), OFFSET, 'x');
  bytes.insert(bytes.end(), OFFSET, 'x');
  save("archive", bytes.data(), bytes.size());
  const int descriptor = open("archive", O_RDONLY | O_CLOEXEC);
  CHECK(descriptor >= 0);
  hsa_code_object_reader_t reader{};
  HSA(table.hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(descriptor, OFFSET, size, &reader));
  close(descriptor);
  unlink("archive");
  load_and_run(reader);
}

void vendor() {
  const Runtime runtime;
  // Ask for an older, shorter version of the loader's table, and check that no tool writes an entry
  // past the end of that version.
  hsa_ven_amd_loader_1_02_pfn_t older{};
  auto &past_the_end = older.hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size;
  const auto marker = +[](hsa_file_t, size_t, size_t, hsa_code_object_reader_t *) { return HSA_STATUS_ERROR; };
  past_the_end = marker;
  HSA(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof(hsa_ven_amd_loader_1_01_pfn_t), &older));
  HSA(hsa_system_get_extension_table(HSA_EXTENSION_AMD_LOADER, 1, 1, &older));
  CHECK(past_the_end == marker);
  part_of_a_file(vendor_table());
}

void vendor_by_minor_version() {
  const Runtime runtime;
  hsa_ven_amd_loader_1_02_pfn_t table{};
  HSA(hsa_system_get_extension_table(HSA_EXTENSION_AMD_LOADER, 1, 2, &table));
  part_of_a_file(table);
}

void deserialized() {
  const Runtime runtime;
  Bytes bytes = read_kernels();
  hsa_code_object_t object{};
  HSA(hsa_code_object_deserialize(bytes.data(), bytes.size(), nullptr, &object));
  bytes.assign(bytes.size(), 0);
  load_and_run([&](hsa_executable_t executable, hsa_agent_t agent) {
    return hsa_executable_load_code_object(executable, agent, object, nullptr);
  });
  HSA(hsa_code_object_destroy(object));
}

// Tries to load the test kernels once and reports the status, without running anything.
void try_loading(bool for_one_agent) {
  const Runtime runtime;
  const Bytes bytes = read_kernels();
  hsa_code_object_reader_t reader{};
  hsa_executable_t executable{};
  HSA(hsa_code_object_reader_create_from_memory(bytes.data(), bytes.size(), &reader));
  HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable));
  const hsa_agent_t gpu = agents(HSA_DEVICE_TYPE_GPU).at(0);
  report("status", for_one_agent ? hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr)
                                 : hsa_executable_load_program_code_object(executable, reader, nullptr, nullptr));
  HSA(hsa_executable_destroy(executable));
  HSA(hsa_code_object_reader_destroy(reader));
}

void status() { try_loading(true); }
void status_for_all_agents() { try_loading(false); }

}  // namespace

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(memory), SCENARIO(file), SCENARIO(vendor), SCENARIO(vendor_by_minor_version),
                       SCENARIO(deserialized), SCENARIO(status), SCENARIO(status_for_all_agents)});
}
