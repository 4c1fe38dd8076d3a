; Runs a table of kernel calls on the calling thread and a pool of workers (see threads.py).
;
; A phase is a range of tasks that may run side by side. A task is a range of calls in the
; table's words. A call is: its length, its function, its number of buffers, a (base, offset)
; pair for each buffer, then the function's arguments.

; words, task bounds, bases, bytes of scratch memory for each thread, zeros, error word
%Job = type { ptr, ptr, ptr, i64, ptr, i64 }

; Each group that one thread writes and another watches has a cache line of its own.
; The claim word of a seat holds the next task in its low half and the end in its high half.
%Seat = type { i64, [15 x i64], i64, ptr, i64, [13 x i64] }  ; claim, is asleep, lock, thread id
%Pool = type {
  i64, ptr, ptr, ptr,              ; seats, lock acquire, lock release, a lock that is never free
  { ptr, ptr, ptr, ptr, [8 x i64] },  ; sched_getcpu, _getaffinity, _setaffinity or nulls; yield
  i64, [15 x i64],                 ; is in use by a caller
  i64, ptr, [14 x i64],            ; phase counter, job
  i64, [15 x i64],                 ; tasks left in the phase
  [0 x %Seat]
}

define internal void @run_task(ptr %job, i64 %task, i64 %thread) {
entry:
  %stack = call ptr @llvm.stacksave()
  %fields = load %Job, ptr %job
  %words = extractvalue %Job %fields, 0
  %bounds = extractvalue %Job %fields, 1
  %bases = extractvalue %Job %fields, 2
  %scratch_bytes = extractvalue %Job %fields, 3
  %zeros = extractvalue %Job %fields, 4
  %error = getelementptr %Job, ptr %job, i32 0, i32 5
  %own_scratch = mul i64 %scratch_bytes, %thread
  %first_at = getelementptr i64, ptr %bounds, i64 %task
  %last_at = getelementptr i64, ptr %first_at, i64 1
  %first = load i64, ptr %first_at
  %last = load i64, ptr %last_at
  br label %next_call
next_call:
  %at = phi i64 [ %first, %entry ], [ %following, %invoke ]
  %call = getelementptr i64, ptr %words, i64 %at
  %function_at = getelementptr i64, ptr %call, i64 1
  %count_at = getelementptr i64, ptr %call, i64 2
  %pairs = getelementptr i64, ptr %call, i64 3
  %length = load i64, ptr %call
  %function = load ptr, ptr %function_at
  %count = load i64, ptr %count_at
  %pointers = alloca ptr, i64 %count
  br label %next_buffer
next_buffer:
  %slot = phi i64 [ 0, %next_call ], [ %next_slot, %next_buffer ]
  %base_at = getelementptr [2 x i64], ptr %pairs, i64 %slot, i64 0
  %offset_at = getelementptr [2 x i64], ptr %pairs, i64 %slot, i64 1
  %base = load i64, ptr %base_at
  %offset = load i64, ptr %offset_at
  %start_at = getelementptr ptr, ptr %bases, i64 %base
  %start = load ptr, ptr %start_at
  %is_scratch = icmp eq i64 %base, $SCRATCH_BASE
  %shift = select i1 %is_scratch, i64 %own_scratch, i64 0
  %distance = add i64 %offset, %shift
  %pointer = getelementptr i8, ptr %start, i64 %distance
  %pointer_at = getelementptr ptr, ptr %pointers, i64 %slot
  store ptr %pointer, ptr %pointer_at
  %next_slot = add i64 %slot, 1
  %more_buffers = icmp ult i64 %next_slot, %count
  br i1 %more_buffers, label %next_buffer, label %invoke
invoke:
  %arguments = getelementptr [2 x i64], ptr %pairs, i64 %count
  call void %function(ptr %pointers, ptr %arguments, ptr %zeros, ptr %error)
  call void @llvm.stackrestore(ptr %stack)
  %following = add i64 %at, %length
  %more_calls = icmp ult i64 %following, %last
  br i1 %more_calls, label %next_call, label %done
done:
  ret void
}

; Takes tasks from the front of its own seat, then from the back of the others, until none is left.
; The job is read after a claim: it cannot end before the claimed task does.
define internal void @drain(ptr %pool, i64 %thread) {
entry:
  %seats = load i64, ptr %pool
  %job_at = getelementptr %Pool, ptr %pool, i32 0, i32 8
  %left_at = getelementptr %Pool, ptr %pool, i32 0, i32 10
  br label %visit
visit:
  %visited = phi i64 [ 0, %entry ], [ %next_visited, %move_on ]
  %unwrapped = add i64 %thread, %visited
  %seat = urem i64 %unwrapped, %seats
  %claim_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %seat, i32 0
  %is_own = icmp eq i64 %visited, 0
  br label %look
look:
  %claim = load atomic i64, ptr %claim_at monotonic, align 8
  %front = and i64 %claim, 4294967295
  %end = lshr i64 %claim, 32
  %has_task = icmp ult i64 %front, %end
  br i1 %has_task, label %take, label %move_on
take:
  %change = select i1 %is_own, i64 1, i64 -4294967296
  %taken = add i64 %claim, %change
  %exchange = cmpxchg ptr %claim_at, i64 %claim, i64 %taken acquire monotonic
  %won = extractvalue { i64, i1 } %exchange, 1
  br i1 %won, label %work, label %look
work:
  %back = sub i64 %end, 1
  %task = select i1 %is_own, i64 %front, i64 %back
  %job = load ptr, ptr %job_at
  call void @run_task(ptr %job, i64 %task, i64 %thread)
  %was_left = atomicrmw sub ptr %left_at, i64 1 release
  br label %look
move_on:
  %next_visited = add i64 %visited, 1
  %more = icmp ult i64 %next_visited, %seats
  br i1 %more, label %visit, label %done
done:
  ret void
}

define internal void @wait_on(ptr %pool, ptr %lock, i64 %microseconds) {
  %acquire_at = getelementptr %Pool, ptr %pool, i32 0, i32 1
  %acquire = load ptr, ptr %acquire_at
  %status = call i32 %acquire(ptr %lock, i64 %microseconds, i32 0)
  ret void
}

; One turn of a wait that began at `since`. After 25 us it offers the core to other programs, and
; after 200, which bridges the Python between two calls, it returns that it is time to sleep.
define internal i1 @spin(ptr %pool, i64 %since) {
entry:
  call void @relax()
  %now = call i64 @microseconds()
  %spent = sub i64 %now, %since
  %is_long = icmp ugt i64 %spent, 25
  br i1 %is_long, label %offer, label %done
offer:
  %yield_at = getelementptr %Pool, ptr %pool, i32 0, i32 4, i32 3
  %yield = load ptr, ptr %yield_at
  %status = call i32 %yield()
  br label %done
done:
  %is_tired = icmp ugt i64 %spent, 200
  ret i1 %is_tired
}

; A worker's whole life. A wake-up that it misses costs only its help with one phase.
define void @work(ptr %pool, i64 %thread) {
entry:
  %mode = call i64 @flush_denormals()
  %counter_at = getelementptr %Pool, ptr %pool, i32 0, i32 7
  %asleep_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %thread, i32 2
  %lock_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %thread, i32 3
  %lock = load ptr, ptr %lock_at
  br label %help
help:
  %seen = load atomic i64, ptr %counter_at acquire, align 8
  call void @drain(ptr %pool, i64 %thread)
  %since = call i64 @microseconds()
  br label %spin
spin:
  %counter = load atomic i64, ptr %counter_at monotonic, align 8
  %is_new = icmp ne i64 %counter, %seen
  br i1 %is_new, label %help, label %idle
idle:
  %is_tired = call i1 @spin(ptr %pool, i64 %since)
  br i1 %is_tired, label %sleep, label %spin
sleep:
  store atomic i64 1, ptr %asleep_at seq_cst, align 8
  call void @wait_on(ptr %pool, ptr %lock, i64 -1)
  br label %help
}

; Linux may wake a thread on the waker's core and leave both there, at half speed. Where the calls
; exist, the worker is barred from this core for the moment of waking.
define internal void @wake(ptr %pool, i64 %worker) {
entry:
  %allowed = alloca i1024
  %elsewhere = alloca i1024
  %release_at = getelementptr %Pool, ptr %pool, i32 0, i32 2
  %calls_at = getelementptr %Pool, ptr %pool, i32 0, i32 4
  %lock_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %worker, i32 3
  %id_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %worker, i32 4
  %release = load ptr, ptr %release_at
  %lock = load ptr, ptr %lock_at
  %id = load i32, ptr %id_at
  %calls = load { ptr, ptr, ptr }, ptr %calls_at
  %get_core = extractvalue { ptr, ptr, ptr } %calls, 0
  %get_cores = extractvalue { ptr, ptr, ptr } %calls, 1
  %set_cores = extractvalue { ptr, ptr, ptr } %calls, 2
  %can_steer = icmp ne ptr %get_core, null
  br i1 %can_steer, label %ask, label %plainly
ask:
  %status = call i32 %get_cores(i32 %id, i64 128, ptr %allowed)
  %is_known = icmp eq i32 %status, 0
  br i1 %is_known, label %steer, label %plainly
steer:
  %core = call i32 %get_core()
  %bounded = and i32 %core, 1023
  %place = zext i32 %bounded to i1024
  %bit = shl i1024 1, %place
  %others = xor i1024 %bit, -1
  %cores = load i1024, ptr %allowed
  %remaining = and i1024 %cores, %others
  store i1024 %remaining, ptr %elsewhere
  %barred = call i32 %set_cores(i32 %id, i64 128, ptr %elsewhere)
  call void %release(ptr %lock)
  %restored = call i32 %set_cores(i32 %id, i64 128, ptr %allowed)
  ret void
plainly:
  call void %release(ptr %lock)
  ret void
}

; Deals the tasks out in order, so that a thread keeps the same part of an image between phases.
define internal void @share(ptr %pool, i64 %first, i64 %tasks) {
entry:
  %seats = load i64, ptr %pool
  %held_at = getelementptr %Pool, ptr %pool, i32 0, i32 3
  %counter_at = getelementptr %Pool, ptr %pool, i32 0, i32 7
  %left_at = getelementptr %Pool, ptr %pool, i32 0, i32 10
  %is_short = icmp ult i64 %tasks, %seats
  %hands = select i1 %is_short, i64 %tasks, i64 %seats
  store atomic i64 %tasks, ptr %left_at monotonic, align 8
  br label %deal
deal:
  %seat = phi i64 [ 0, %entry ], [ %next_seat, %deal ]
  %front = phi i64 [ %first, %entry ], [ %end, %deal ]
  %next_seat = add i64 %seat, 1
  %scaled = mul i64 %tasks, %next_seat
  %dealt = udiv i64 %scaled, %hands
  %end = add i64 %first, %dealt
  %high = shl i64 %end, 32
  %claim = or i64 %high, %front
  %claim_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %seat, i32 0
  store atomic i64 %claim, ptr %claim_at release, align 8
  %more_seats = icmp ult i64 %next_seat, %hands
  br i1 %more_seats, label %deal, label %announce
announce:
  %previous = atomicrmw add ptr %counter_at, i64 1 seq_cst
  br label %check
check:
  %worker = phi i64 [ 1, %announce ], [ %next_worker, %checked ]
  %asleep_at = getelementptr %Pool, ptr %pool, i32 0, i32 12, i64 %worker, i32 2
  %asleep = load atomic i64, ptr %asleep_at seq_cst, align 8
  %is_asleep = icmp ne i64 %asleep, 0
  br i1 %is_asleep, label %wake, label %checked
wake:
  store atomic i64 0, ptr %asleep_at seq_cst, align 8
  call void @wake(ptr %pool, i64 %worker)
  br label %checked
checked:
  %next_worker = add i64 %worker, 1
  %more_workers = icmp ult i64 %next_worker, %hands
  br i1 %more_workers, label %check, label %join_in
join_in:
  call void @drain(ptr %pool, i64 0)
  %since = call i64 @microseconds()
  br label %wait
wait:
  %left = load atomic i64, ptr %left_at acquire, align 8
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %spin
spin:
  %is_tired = call i1 @spin(ptr %pool, i64 %since)
  br i1 %is_tired, label %nap, label %wait
nap:
  ; The last task's worker may have lost its core, and this frees one for it.
  %held = load ptr, ptr %held_at
  call void @wait_on(ptr %pool, ptr %held, i64 20)
  br label %wait
done:
  ret void
}

; `slice` holds: words, task bounds, first phase, end of phases, scratch bytes, zeros.
; `arrays` is a Python tuple of NumPy arrays, the arena first. Returns the error word.
define i64 @run(ptr %pool, ptr %slice, ptr %arrays) {
entry:
  %job = alloca %Job
  %fields = load { ptr, ptr, ptr, ptr, i64, ptr }, ptr %slice
  %words = extractvalue { ptr, ptr, ptr, ptr, i64, ptr } %fields, 0
  %bounds = extractvalue { ptr, ptr, ptr, ptr, i64, ptr } %fields, 1
  %phases = extractvalue { ptr, ptr, ptr, ptr, i64, ptr } %fields, 2
  %phases_end = extractvalue { ptr, ptr, ptr, ptr, i64, ptr } %fields, 3
  %scratch_bytes = extractvalue { ptr, ptr, ptr, ptr, i64, ptr } %fields, 4
  %zeros = extractvalue { ptr, ptr, ptr, ptr, i64, ptr } %fields, 5
  %length_at = getelementptr i8, ptr %arrays, i64 $OBJECT_HEAD
  %items = getelementptr i8, ptr %arrays, i64 $TUPLE_HEAD
  %length = load i64, ptr %length_at
  %base_count = add i64 %length, $ARENA_BASE
  %bases = alloca ptr, i64 %base_count
  %array_bases = getelementptr ptr, ptr %bases, i64 $ARENA_BASE
  br label %next_array
next_array:
  %position = phi i64 [ 0, %entry ], [ %next_position, %next_array ]
  %item_at = getelementptr ptr, ptr %items, i64 %position
  %item = load ptr, ptr %item_at
  %data_at = getelementptr i8, ptr %item, i64 $OBJECT_HEAD
  %data = load ptr, ptr %data_at
  %base_at = getelementptr ptr, ptr %array_bases, i64 %position
  store ptr %data, ptr %base_at
  %next_position = add i64 %position, 1
  %more_arrays = icmp ult i64 %next_position, %length
  br i1 %more_arrays, label %next_array, label %begin
begin:
  %arena = load ptr, ptr %array_bases
  %scratch_at = getelementptr ptr, ptr %bases, i64 $SCRATCH_BASE
  store ptr null, ptr %bases
  store ptr %arena, ptr %scratch_at
  %job0 = insertvalue %Job zeroinitializer, ptr %words, 0
  %job1 = insertvalue %Job %job0, ptr %bounds, 1
  %job2 = insertvalue %Job %job1, ptr %bases, 2
  %job3 = insertvalue %Job %job2, i64 %scratch_bytes, 3
  %job4 = insertvalue %Job %job3, ptr %zeros, 4
  store %Job %job4, ptr %job
  %mode = call i64 @flush_denormals()
  %seats = load i64, ptr %pool
  %has_workers = icmp ugt i64 %seats, 1
  %in_use_at = getelementptr %Pool, ptr %pool, i32 0, i32 5
  %job_at = getelementptr %Pool, ptr %pool, i32 0, i32 8
  br label %next_phase
next_phase:
  %phase = phi ptr [ %phases, %begin ], [ %following, %phase_done ]
  %end_at = getelementptr i64, ptr %phase, i64 1
  %following = getelementptr i64, ptr %phase, i64 2
  %first = load i64, ptr %phase
  %end = load i64, ptr %end_at
  %tasks = sub i64 %end, %first
  %has_several = icmp ugt i64 %tasks, 1
  %wants_help = and i1 %has_several, %has_workers
  br i1 %wants_help, label %ask, label %alone
ask:
  ; A caller that finds the pool in use does its own work, with the same results.
  %was_in_use = atomicrmw xchg ptr %in_use_at, i64 1 acquire
  %is_free = icmp eq i64 %was_in_use, 0
  br i1 %is_free, label %together, label %alone
together:
  store ptr %job, ptr %job_at
  call void @share(ptr %pool, i64 %first, i64 %tasks)
  store atomic i64 0, ptr %in_use_at release, align 8
  br label %phase_done
alone:
  %task = phi i64 [ %first, %next_phase ], [ %first, %ask ], [ %next_task, %alone ]
  call void @run_task(ptr %job, i64 %task, i64 0)
  %next_task = add i64 %task, 1
  %more_tasks = icmp ult i64 %next_task, %end
  br i1 %more_tasks, label %alone, label %phase_done
phase_done:
  %more_phases = icmp ult ptr %following, %phases_end
  br i1 %more_phases, label %next_phase, label %done
done:
  call void @restore_mode(i64 %mode)
  %error_at = getelementptr %Job, ptr %job, i32 0, i32 5
  %error = load i64, ptr %error_at
  ret i64 %error
}
