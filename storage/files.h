// The operating system's files. Each failure is an Error that names the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

namespace circa {

using ByteSpan = std::span<const uint8_t>;

[[noreturn]] void RefuseFile(std::string_view action, const std::filesystem::path& path,
                             std::error_code cause);

// A whole file, mapped for reading. It stays readable after the file is removed or replaced.
class MappedFile {
 public:
  // Null if there is no such file.
  static std::shared_ptr<const MappedFile> Open(const std::filesystem::path& path);

  MappedFile() = default;
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  ByteSpan bytes() const { return bytes_; }
  // Whether `path` still names this file. The mapping keeps its inode from being reused.
  bool IsAt(const std::filesystem::path& path) const;

 private:
  ByteSpan bytes_;
  uint64_t device_ = 0;
  uint64_t inode_ = 0;
};

// Waits for an exclusive lock on a file, which it creates if need be. The lock ends with the
// object or with the process.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path);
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
