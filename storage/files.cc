#include "storage/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>

#include "base/interrupt.h"
#include "circa/error.h"

namespace circa {
namespace {

using std::filesystem::path;

// Repeats a system call that a signal interrupted, and throws if it fails otherwise.
template <typename Call>
auto Checked(std::string_view action, const path& file, Call call) {
  while (true) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) RefuseFile(action, file, {errno, std::generic_category()});
  }
}

struct Descriptor {
  Descriptor(std::string_view action, const path& file, int flags)
      : number(Checked(action, file, [&] { return open(file.c_str(), flags | O_CLOEXEC, 0666); })) {
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

bool IsMissing(const path& file) { return access(file.c_str(), F_OK) != 0 && errno == ENOENT; }

std::pair<int64_t, int64_t> WrittenAt(const struct stat& status) {
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

// Returns errno, or 0.
int Advise(ByteSpan part, int advice) {
  static const auto page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const size_t before = reinterpret_cast<uintptr_t>(part.data()) % page_bytes;
  void* start = const_cast<uint8_t*>(part.data()) - before;
  return part.empty() || madvise(start, before + part.size(), advice) == 0 ? 0 : errno;
}

}  // namespace

void RefuseFile(std::string_view action, const path& path, std::error_code cause) {
  throw Error(fmt::format("cannot {} \"{}\": {}", action, path.string(), cause.message()));
}

void RefuseDamagedFile(const path& file, std::string_view reason) {
  throw Error(fmt::format(
      "the database file \"{}\" is damaged: {}. Restore it from a backup, or load the data again",
      file.string(), reason));
}

std::shared_ptr<const MappedFile> MappedFile::Open(const std::filesystem::path& path) try {
  if (IsMissing(path)) return nullptr;
  const Descriptor descriptor("read", path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  Checked("read", path, [&] { return fstat(descriptor.number, &status); });
  auto file = std::make_shared<MappedFile>();
  file->path_ = path;
  file->device_ = status.st_dev;
  file->inode_ = status.st_ino;
  file->size_ = status.st_size;
  file->written_at_ = WrittenAt(status);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return file;
  const auto size = static_cast<size_t>(status.st_size);
  void* memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor.number, 0);
  if (memory == MAP_FAILED) RefuseFile("map", path, {errno, std::generic_category()});
  file->bytes_ = {static_cast<const uint8_t*>(memory), size};
  return file;
} catch (const Error&) {
  // Another process may have removed it just now.
  if (IsMissing(path)) return nullptr;
  throw;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
}

MappedFile::Fate MappedFile::CurrentFate() const {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0 || status.st_dev != device_ || status.st_ino != inode_)
    return Fate::kRemovedOrReplaced;
  return status.st_size == size_ && WrittenAt(status) == written_at_ ? Fate::kUnchanged
                                                                     : Fate::kWrittenTo;
}

void MappedFile::Request(ByteSpan part) const {
  // The kernel cuts a longer request down to what the device is set to read ahead.
  constexpr size_t kMostBytes = size_t{128} << 10;
  for (size_t done = 0; done < part.size(); done += kMostBytes)
    Advise(part.subspan(done, std::min(kMostBytes, part.size() - done)), MADV_WILLNEED);
}

void MappedFile::Fetch(ByteSpan part) const {
  // MADV_POPULATE_READ, which older headers lack. Before Linux 5.14 it does nothing.
  constexpr int kPopulateRead = 22;
  if (Advise(part, kPopulateRead) == EFAULT)
    RefuseDamagedFile(path_, "it was cut short while it was open, or the disk cannot read it");
}

FileLock::FileLock(const path& path, const std::function<void()>& on_wait) {
  Descriptor descriptor("lock", path, O_RDWR | O_CREAT);
  // It polls, since a handler with SA_RESTART keeps Ctrl-C from ending a call that blocks.
  constexpr int kTriesPerCall = 25;
  const auto try_lock = [&] {
    if (flock(descriptor.number, LOCK_EX | LOCK_NB) == 0) return 1;
    return errno == EWOULDBLOCK ? 0 : -1;
  };
  for (uint64_t tries = 1; Checked("lock", path, try_lock) == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    Checkpoint();
    if (tries % kTriesPerCall == 0 && on_wait) on_wait();
  }
  descriptor_ = std::exchange(descriptor.number, -1);
}

FileLock::~FileLock() {
  // Closing alone would leave the lock with any child that was forked meanwhile.
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

void FileWriter::Write(const path& path, std::initializer_list<ByteSpan> parts) {
  Descriptor descriptor("create", path, O_WRONLY | O_CREAT | O_EXCL);
  for (ByteSpan part : parts) {
    while (!part.empty()) {
      part = part.subspan(Checked(
          "write", path, [&] { return write(descriptor.number, part.data(), part.size()); }));
    }
  }
  // A network file system may report a failed write only now.
  if (close(std::exchange(descriptor.number, -1)) != 0 && errno != EINTR) {
    RefuseFile("write", path, {errno, std::generic_category()});
  }
}

void FileWriter::Sync(const path& path) {
  const Descriptor descriptor("sync", path, O_RDONLY);
  // EINVAL comes from a file system that has no way to sync a folder.
  Checked("sync", path, [&] { return fsync(descriptor.number) == 0 || errno == EINVAL ? 0 : -1; });
}

void FileWriter::Rename(const path& from, const path& to) {
  Checked("replace", to, [&] { return std::rename(from.c_str(), to.c_str()); });
}

void FileWriter::Remove(const path& path) {
  Checked("remove", path, [&] { return unlink(path.c_str()); });
}

}  // namespace circa
