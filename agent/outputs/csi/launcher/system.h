#pragma once

#include <sys/syscall.h>

#include <cstdint>

// All that the launcher needs of the machine. It links no C library, so that each volume's copy takes a few
// pages.
namespace kvsync::launcher {

// Gives the result, or the negated error number.
inline long Syscall(long number, long a, long b, long c, long d) {
#ifdef __x86_64__
  long result = 0;
  register const long r10 asm("r10") = d;
  asm volatile("syscall"
               : "=a"(result)
               : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10)
               : "rcx", "r11", "memory");
  return result;
#elif defined(__aarch64__)
  register const long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register const long x1 asm("x1") = b;
  register const long x2 asm("x2") = c;
  register const long x3 asm("x3") = d;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#else
#error "the launcher has no system calls for this architecture"
#endif
}

inline long Word(long number) { return number; }
template <typename T>
long Word(T* pointer) {
  return static_cast<long>(reinterpret_cast<uintptr_t>(pointer));
}

template <typename A, typename B = long, typename C = long, typename D = long>
long Call(long number, A a, B b = 0, C c = 0, D d = 0) {
  return Syscall(number, Word(a), Word(b), Word(c), Word(d));
}

}  // namespace kvsync::launcher

// The entry point, which passes the kernel's first stack to Launch: the count of arguments, then those, then
// the variables and the auxiliary vector.
#ifdef __x86_64__
asm(".text\n.globl _start\n_start:\n  xor %ebp, %ebp\n  mov %rsp, %rdi\n  and $-16, %rsp\n  call Launch\n");
#else
asm(".text\n.globl _start\n_start:\n  mov x29, #0\n  mov x30, #0\n  mov x0, sp\n  bl Launch\n");
#endif
