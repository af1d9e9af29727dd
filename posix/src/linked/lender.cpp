#include "lender.hpp"

#include <asm/prctl.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "inside/trap.hpp"

extern "C" [[gnu::weak]] int __interceptor_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);

namespace sluice::posix {

namespace {

constinit thread_local Lender* free_lenders = nullptr;

// Valgrind and old kernels lack the instructions, and then a switch costs a system call.
bool has_base_instructions() {
    constexpr unsigned long fsgsbase = 2;
    static const bool has = (getauxval(AT_HWCAP2) & fsgsbase) != 0;
    return has;
}

// With a stack of ours, the C library never gives its control block to another thread after a fork. A thread's id is an
// address in its stack, and guests sort by it, so the stacks rise through one region and the lowest free one is lent.
void* next_stack() {
    constexpr std::size_t region_size = 256 * Lender::stack_size;
    static constinit thread_local std::span<char> left;
    if (left.empty()) {
        void* const region = mmap(nullptr, region_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (region == MAP_FAILED) {
            return nullptr;
        }
        left = {static_cast<char*>(region), region_size};
    }
    char* const stack = std::exchange(left, left.subspan(Lender::stack_size)).data();
    return mprotect(stack, Lender::stack_size, PROT_READ | PROT_WRITE) == 0 ? stack : nullptr;
}

struct Birth {
    Lender* lender;
    int is_done = 0;
};

// From the moment that it is done, the borrower has its storage, with errno and a sanitizer's state. So it then runs
// nothing but these instructions.
__attribute__((no_sanitize("address", "undefined"))) void* sleep_for_ever(void* erased) {
    auto& birth = *static_cast<Birth*>(erased);
    birth.lender->storage = current_storage();
    asm volatile("movl $1, (%%rdi); syscall; 1: movl %[pause], %%eax; syscall; jmp 1b"
                 :
                 : "a"(SYS_futex), "D"(&birth.is_done), "S"(FUTEX_WAKE_PRIVATE), "d"(1), [pause] "i"(SYS_pause)
                 : "memory");
    std::unreachable();
}

}  // namespace

Lender* borrow_lender() {
    // A child has none of its parent's threads.
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { free_lenders = nullptr; });
    if (free_lenders != nullptr) {
        return std::exchange(free_lenders, free_lenders->next_free);
    }
    void* const stack = next_stack();
    if (stack == nullptr) {
        return nullptr;
    }
    Birth birth{new (stack) Lender};
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, Lender::stack_size);
    pthread_attr_setsigmask_np(&attributes, &all);
    // Not through the guard, which would take this for a job that starts a thread. Among shared libraries, the guard's
    // definition can be the next one.
    auto* const create = __interceptor_pthread_create != nullptr
                             ? __interceptor_pthread_create
                             : reinterpret_cast<decltype(&__interceptor_pthread_create)>(
                                   dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "pthread_create"));
    const int error = create(&birth.lender->id, &attributes, sleep_for_ever, &birth);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
        return nullptr;
    }
    while (std::atomic_ref{birth.is_done}.load() == 0) {
        real_call(SYS_futex, {reinterpret_cast<long>(&birth.is_done), FUTEX_WAIT_PRIVATE});
    }
    return birth.lender;
}

void return_lender(Lender& lender) {
    Lender** place = &free_lenders;
    while (*place != nullptr && (*place)->id < lender.id) {
        place = &(*place)->next_free;
    }
    lender.next_free = std::exchange(*place, &lender);
}

// The first word of a thread's control block points to itself.
std::uintptr_t current_storage() {
    std::uintptr_t storage = 0;
    asm volatile("mov %%fs:0, %0" : "=r"(storage));
    return storage;
}

void switch_storage(std::uintptr_t storage) {
    if (has_base_instructions()) {
        asm volatile("wrfsbase %0" : : "r"(storage) : "memory");
    } else {
        real_call(SYS_arch_prctl, {ARCH_SET_FS, static_cast<long>(storage)});
    }
}

void reset_thread_locals() {
    dl_iterate_phdr(
        [](dl_phdr_info* module, std::size_t /*size*/, void* /*data*/) {
            const std::string_view name = module->dlpi_name;
            const bool is_kept = name.contains("/libc.so");
            for (const auto& header : std::span{module->dlpi_phdr, is_kept ? std::size_t{0} : module->dlpi_phnum}) {
                if (header.p_type == PT_TLS && module->dlpi_tls_data != nullptr) {
                    std::memset(module->dlpi_tls_data, 0, header.p_memsz);
                    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
                    const auto* const image = reinterpret_cast<const void*>(module->dlpi_addr + header.p_vaddr);
                    std::memcpy(module->dlpi_tls_data, image, header.p_filesz);
                }
            }
            return 0;
        },
        nullptr);
}

}  // namespace sluice::posix
