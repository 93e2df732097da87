/* Every threshold that advice judges by, with its reason. Shares are from 0 to 1. */
#pragma once

/* Which services are examined. */

/* A service that keeps less of a CPU busy is light, and is judged with the other light ones. */
#define BUSY_CORES 0.1
/* Light services matter once they keep this much of a CPU busy together. */
#define BUSY_REST_CORES 0.5
/* Of its run time. A service is cached only if it surely loses less. */
#define LEAST_LOSS 0.01
/* The same with ticks, where a smaller share of remote stalls can be the method's own error. */
#define LEAST_REMOTE_STALL 0.03
/* Of its run time. A service that loses less hardly uses memory, wherever that is. */
#define NEGLIGIBLE_LOSS 0.005
/* Surely so far above its floor, a service is a finding even with no cause; surely less, it is
 * spread. */
#define ABOVE_FLOOR 0.15
/* Of its accesses. Predictions come true to about this, so a smaller gain may be none. */
#define LEAST_GAIN 0.05
/* One whose memory is mostly with it is local up to this share. For any other the limit is
 * LEAST_GAIN. */
#define LOCAL_SHARE 0.1
/* Of its fills. So large a share is worth naming before the samples can say why. */
#define SUSPECT_SHARE 0.3
/* Of its samples. With more of them on no known node, to wait will not narrow the bounds. */
#define MUCH_UNPLACED 0.09
/* An idle process is named if it has this much memory, and this share of it, out of reach. */
#define IDLE_CORES 0.01
#define IDLE_AWAY_BYTES (UINT64_C(64) << 20)
#define IDLE_AWAY_SHARE 0.75
/* By placement: of a busy service's memory. A smaller part could well be all that is cold. */
#define AWAY_SHARE 0.3
/* Of its run time. With more in the kernel, it may be reading memory that nothing here sees. */
#define KERNEL_SHARE 0.1
/* So little of it on other nodes fits in the cache. Of files it may be more: those are mostly code.
 */
#define CACHED_BYTES (UINT64_C(4) << 20)
#define CODE_BYTES (UINT64_C(32) << 20)

/* With fewer samples, memory that takes a hundredth of the accesses could have none. */
#define SPAN_SAMPLES 300
/* Of a CPU. A light service that loses less is judged only with the other light ones. */
#define LEAST_LOST_CORES 0.01

/* What a remote access loses, where that was not measured. Two-socket servers are like this. */
#define USUAL_RATIO 2.0
#define USUAL_LOSS_NS 60
#define USUAL_GHZ 3.0
/* Below this ratio of remote to local latency, the probe's noise would order the services. */
#define LEAST_RATIO 1.2

/* Which samples are used. */

/* Intervals are pooled until any share of a process, by node or by part, has this margin. */
#define POOLED_MARGIN 0.0693
/* Older samples would describe a phase of the program that has passed. */
#define POOLED_SECONDS 60
/* A pool is dropped if the remote share has surely changed by this, so that a fix shows at once. */
#define CHANGED_SHARE 0.1
/* The same for its fills and for where it runs, which vary more even if nothing was moved. */
#define MOVED_SHARE 0.25
/* At a lower rate a verdict would take many seconds, so ticks may stand in for the samples. */
#define SCANT_ACCESSES_PER_S 25
/* They do so only if they have this many times as many stalls, since they are the rougher. */
#define TICKS_ADVANTAGE 2
/* Of its run time. Ticks on fewer of its CPUs would show some threads as the whole service. */
#define LEAST_TICK_COVERAGE 0.85

/* What the cause is. Most causes have to account for over half of the remote accesses. */

/* Threads are on one node if it makes this share of the accesses. Helpers run anywhere. */
#define ONE_NODE 0.9
/* Pages are on one node if it serves this share. Stacks and libraries are often elsewhere. */
#define MOST_PAGES 0.8
/* A node owns a part if it surely makes this share. Nearer a half, pages would go to and fro. */
#define OWNER_SHARE 0.7
/* A heap has hundreds of parts, so at 95% some would get an owner by chance. */
#define OWNER_SIGMAS 3.0
/* Of its memory. With this much on a full node, the rest is elsewhere because it did not fit. */
#define SPILT_FROM 0.1
/* Pages or hint faults a second. NUMA balancing that has settled stays far below this. */
#define BALANCING_RATE 100
/* A thread that runs less than this is no model for one out of scope that runs all the time. */
#define LEAST_MODEL_CORES 0.1

/* Which node uses which part of the memory, for advice and for migration. */

/* Samples fade, to follow a program's phases. One is forgotten five half-lives on. */
#define USAGE_HALF_LIFE_S 10
#define FAINTEST 0.03
/* A smaller area has too few samples, so such areas are judged together, up to this far apart. */
#define SMALL_BYTES (1 << 20)
#define SMALL_AREAS_GAP (UINT64_C(64) << 20)
/* The log-likelihood of a sample in its node's part (95%) or another's (5%), against a shared one.
 */
#define OWN_SAMPLE 0.64
#define OTHER_SAMPLE (-2.3)
/* A new part has to gain this much of it, or chance would divide a mapping. */
#define NEW_PART 8.0
/* Of the heaviest user's accesses. A node that makes fewer gets none of a shared part. */
#define MAIN_USER 0.2
/* Between two pages that were each sampled more often, a page in use would have been too. */
#define RARE 2
/* Outlying samples must not stretch a span: a gap counts for so many times the ninth decile. */
#define WIDEST_GAP 4

/* How far nodes share pages. */

/* A tick that stalled for a smaller share of its time tells nothing of the pages that cost. */
#define LEAST_COST 0.05
/* With more, a stretch's closest pair would be closer, but too often two samples of one visit. */
#define STRETCH_SAMPLES 4
#define HOT_PAGE_SAMPLES 8
/* Samples that are further apart say little of one page. */
#define CLOSE_BYTES (64 << 10)
/* With so many, parts that still have no owner are too small to get one. */
#define TELLING_SAMPLES 1000
/* So many revisits give their share to about 7 points, which is half of ABOVE_FLOOR. */
#define TELLING_REVISITS 200
/* An interleave leaves at least half remote. Where nodes surely share pages less than this, it only
 * harms. */
#define WORTH_INTERLEAVING 0.25

/* The machine. Shares of memory are of a node's. */

/* The kernel adds up a node's counts once a second, so a shorter watch proves nothing. */
#define LEAST_COUNTED_SECONDS 1.9
/* A node is full with less than this free above its watermarks, and has room with this much. */
#define FULL_SHARE 0.03
#define ROOMY_SHARE 0.1
/* Clean page cache. With so little, reclaim has nothing cheap left; so much is worth dropping. */
#define LITTLE_CACHE 0.05
#define MUCH_CACHE 0.25
/* That is 256 waits for a disk. A trickle of cold pages stays below it. */
#define PRESSURE_BYTES_PER_S (1 << 20)
/* Files are read again on any server whose data exceeds its memory. This many times more is not. */
#define THRASHING 16
/* Of the room on its node. A larger service is not bound there, since it could not grow. */
#define BOUND_FILL (2.0 / 3)
/* About what a hint fault costs, with the scan and the TLB flush that prepare it. */
#define HINT_FAULT_SECONDS 2e-6
/* A smaller process could not cost that much, even if it were scanned every three seconds. */
#define SCANNED_BYTES (UINT64_C(64) << 20)
/* Of the hint faults. A few are always remote, for the libraries. */
#define NEEDLESS_LOCAL_SHARE 0.98
/* Of the machine's memory. KSM finds a few equal pages anywhere, and those stay in the cache. */
#define MERGED_SHARE 0.01
/* Threads queue if their CPUs are this busy for this long, and so many more run for each CPU. */
#define SATURATED 0.9
#define LEAST_QUEUE_SECONDS 0.9
#define LONG_QUEUE 0.2
/* Of a node's CPUs. With fewer idle, it has no time to give. */
#define IDLE_NODE_SHARE 0.4

/* What is advised. */

/* To copy more takes long enough that moving the threads is the cheaper way. */
#define CHEAP_BYTES (UINT64_C(256) << 20)
/* Run time advances in scheduler ticks, so it can read this many times the CPUs that it has. */
#define CROWDING 1.03
/* Of a CPU. Monitors and the kernel use this on a node, and would as soon use it on another. */
#define LOOSE_CORES 0.25
/* migratepages takes shared pages from their other users too. This much is only libraries. */
#define HARMLESS_SHARED 0.05
#define HARMLESS_SHARED_BYTES (UINT64_C(64) << 20)
/* A command that names more threads is too long to check before it is run. */
#define MOST_THREADS_NAMED 64
/* How long --migrate takes to be sure, and what it then moves at half its default rate. */
#define MIGRATE_SECONDS 20
#define MIGRATE_BYTES_PER_S (UINT64_C(128) << 20)
/* Of its ticks. With fewer stalls, shares of stalls are said to differ from REMOTE%. */
#define MOSTLY_STALLS 0.8
/*
 * migratepages is an undo only if so little ends up elsewhere than it began: this share of the
 * memory, or a few libraries' worth, provided that is a small part of it.
 */
#define STRAY_SHARE 0.02
#define LIBRARIES_BYTES (UINT64_C(8) << 20)
#define LIBRARIES_SHARE 0.25
