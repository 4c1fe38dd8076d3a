; What runtime.ll needs from an x86-64 processor.

define internal void @relax() {
  call void @llvm.x86.sse2.pause()
  ret void
}

; Roughly: the counter ticks two to four thousand times in one.
define internal i64 @microseconds() {
  %ticks = call i64 @llvm.readcyclecounter()
  %now = udiv i64 %ticks, 2500
  ret i64 %now
}

; Denormal numbers count as zero from here on, as in TensorFlow. Returns the mode before.
define internal i64 @flush_denormals() {
  %cell = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %cell)
  %before = load i32, ptr %cell
  call void @restore_mode(i64 40896)  ; 0x9FC0: flush, round to nearest, mask all exceptions
  %wide = zext i32 %before to i64
  ret i64 %wide
}

define internal void @restore_mode(i64 %mode) {
  %cell = alloca i32
  %narrow = trunc i64 %mode to i32
  store i32 %narrow, ptr %cell
  call void @llvm.x86.sse.ldmxcsr(ptr %cell)
  ret void
}
