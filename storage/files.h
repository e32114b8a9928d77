// The operating system's files. Each failure is an Error that names the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

namespace circa {

using ByteSpan = std::span<const uint8_t>;

[[noreturn]] void RefuseFile(std::string_view action, const std::filesystem::path& path,
                             std::error_code cause);
[[noreturn]] void RefuseDamagedFile(const std::filesystem::path& file, std::string_view reason);

// A whole file, mapped for reading. It stays readable after the file is removed or replaced.
class MappedFile {
 public:
  // Null if there is no such file.
  static std::shared_ptr<const MappedFile> Open(const std::filesystem::path& path);

  MappedFile() = default;
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::filesystem::path& path() const { return path_; }
  ByteSpan bytes() const { return bytes_; }

  // What has become of the file at the path. The mapping keeps its inode from being reused.
  enum class Fate : uint8_t { kUnchanged, kRemovedOrReplaced, kWrittenTo };
  Fate CurrentFate() const;

  // Starts to read just this part from disk. A plain access would read far around it.
  void Request(ByteSpan part) const;
  // Waits until the part is in memory. Where a plain access would raise SIGBUS, since the file was
  // cut short or the disk fails, it throws Error.
  void Fetch(ByteSpan part) const;

 private:
  std::filesystem::path path_;
  ByteSpan bytes_;
  uint64_t device_ = 0;
  uint64_t inode_ = 0;
  int64_t size_ = 0;
  std::pair<int64_t, int64_t> written_at_;
};

// Waits for an exclusive lock on a file, which it creates if need be. The lock ends with the
// object or with the process. `on_wait` is called now and then meanwhile, and may throw.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait = {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int descriptor_;
};

// Every step that changes a database's data. Called from many threads.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  // Creates a file that does not exist yet.
  virtual void Write(const std::filesystem::path& path, std::initializer_list<ByteSpan> parts);
  // Makes a file's bytes, or a folder's names, survive a loss of power.
  virtual void Sync(const std::filesystem::path& path);
  virtual void Rename(const std::filesystem::path& from, const std::filesystem::path& to);
  virtual void Remove(const std::filesystem::path& path);
};

}  // namespace circa
