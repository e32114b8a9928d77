#include "storage/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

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

}  // namespace

void RefuseFile(std::string_view action, const path& path, std::error_code cause) {
  throw Error(fmt::format("cannot {} \"{}\": {}", action, path.string(), cause.message()));
}

std::shared_ptr<const MappedFile> MappedFile::Open(const path& path) try {
  if (IsMissing(path)) return nullptr;
  const Descriptor descriptor("read", path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  Checked("read", path, [&] { return fstat(descriptor.number, &status); });
  auto file = std::make_shared<MappedFile>();
  file->device_ = status.st_dev;
  file->inode_ = status.st_ino;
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

bool MappedFile::IsAt(const path& path) const {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

FileLock::FileLock(const path& path) {
  Descriptor descriptor("lock", path, O_RDWR | O_CREAT);
  Checked("lock", path, [&] { return flock(descriptor.number, LOCK_EX); });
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
