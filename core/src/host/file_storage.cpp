#include <sluice/file_storage.hpp>

#include <optional>

#include <sluice/blocking.hpp>

#include "host_executor.hpp"
#include "stored_file.hpp"

namespace sluice {
namespace detail {
namespace {

// The simulation that this thread is booting or running, or null.
Kernel* current_simulation() {
    Kernel* const kernel = Kernel::active() != nullptr ? Kernel::active() : Kernel::booting();
    return kernel != nullptr && dynamic_cast<HostExecutor*>(&kernel->executor()) == nullptr ? kernel : nullptr;
}

class FileStorage final : public Storage {
public:
    explicit FileStorage(std::string path) : path_(std::move(path)) {}

    [[nodiscard]] std::string_view name() const override { return path_; }

    Stored<std::uint64_t> open() override {
        Kernel* const simulation = current_simulation();
        if (file_) {
            return std::unexpected(StorageError{StorageError::Kind::Locked, "another writer has it open"});
        }
        file_ = SLUICE_TRY(simulation != nullptr ? open_simulated_file(simulation->services, path_)
                                                 : open_real_file(path_));
        simulated_ = simulation != nullptr;
        // The caller sets the time limit.
        calls_.emplace("storage", OnCancel::StopWaiting,
                       BoundaryOptions{.pinned = true, .hung_after = Duration::max()});
        return file_->size();
    }

    void close() noexcept override {
        calls_.reset();
        file_.reset();
    }

    Stored<void> read(std::uint64_t offset, std::span<char> into) override { return opened()->read(offset, into); }

    Stored<void> rewrite_from(std::uint64_t offset, std::string_view bytes) override {
        SLUICE_TRY(leave_real_file_if_simulated());
        SLUICE_TRY(opened()->cut_to(offset));
        return file_->append(bytes);
    }

    Stored<void> append(Scope& scope, std::string bytes) override {
        SLUICE_TRY(leave_real_file_if_simulated());
        return call<void>(scope, "append", [file = opened(), owned = std::move(bytes)] { return file->append(owned); });
    }

    Stored<void> replace_all(Scope& scope, std::string bytes) override {
        SLUICE_TRY(leave_real_file_if_simulated());
        return call<void>(scope, "replace",
                          [file = opened(), owned = std::move(bytes)] { return file->replace_all(owned); });
    }

    [[nodiscard]] bool can_replace_all() const override { return true; }

    Stored<std::string> fetch(Scope& scope, std::uint64_t offset, std::size_t size) override {
        return call<std::string>(scope, "fetch", [file = opened(), offset, size]() -> Stored<std::string> {
            std::string bytes(size, '\0');
            SLUICE_TRY(file->read(offset, bytes));
            return bytes;
        });
    }

    Stored<void> verify_at_stop() override { return opened()->verify(); }

private:
    // A scenario may have opened it by itself, outside any boot or job.
    Stored<void> leave_real_file_if_simulated() {
        if (Kernel* const simulation = current_simulation(); simulation != nullptr && file_ && !simulated_) {
            file_ = SLUICE_TRY(open_simulated_file(simulation->services, path_));
            simulated_ = true;
        }
        return {};
    }

    [[nodiscard]] const std::shared_ptr<StoredFile>& opened() const {
        if (!file_) {
            throw Misuse("the storage '" + path_ + "' was used before open()");
        }
        return file_;
    }

    template <class O>
    Stored<O> call(Scope& scope, std::string_view what, auto function) {
        auto called = calls_->call(scope, what, std::move(function));
        if (called) {
            return std::move(*called);
        }
        const DeviceError& error = called.error();
        return std::unexpected(error.refusal ? StorageError{*error.refusal}
                                             : StorageError{StorageError::Kind::Failed, error.message});
    }

    std::string path_;
    std::shared_ptr<StoredFile> file_;
    bool simulated_ = false;
    std::optional<Boundary> calls_;
};

}  // namespace
}  // namespace detail

std::shared_ptr<Storage> file_storage(std::string path) {
    return std::make_shared<detail::FileStorage>(std::move(path));
}

}  // namespace sluice
