; What runtime.ll needs from a 64-bit Arm processor.

define internal void @relax() {
  call void @llvm.aarch64.hint(i32 1)  ; yield
  ret void
}

define internal i64 @microseconds() {
  %ticks = call i64 @llvm.read_volatile_register.i64(metadata !{!"cntvct_el0"})
  %per_second = call i64 @llvm.read_volatile_register.i64(metadata !{!"cntfrq_el0"})
  %per_microsecond = udiv i64 %per_second, 1000000
  %divisor = call i64 @llvm.umax(i64 %per_microsecond, i64 1)
  %now = udiv i64 %ticks, %divisor
  ret i64 %now
}

; Denormal numbers count as zero from here on, as in TensorFlow. Returns the mode before.
define internal i64 @flush_denormals() {
  %before = call i64 @llvm.aarch64.get.fpcr()
  call void @llvm.aarch64.set.fpcr(i64 16777216)  ; bit 24: flush, and round to nearest
  ret i64 %before
}

define internal void @restore_mode(i64 %mode) {
  call void @llvm.aarch64.set.fpcr(i64 %mode)
  ret void
}
