// The search in the GPU shape: the whole device sweeps through many nodes at once, stage by stage.
//
// Tasks wait on two stacks. A round takes up to millions from the top of one, and puts their frames
// and children on the other. Each stage is a launch that spreads one kind of part over all lanes:
//
//   open_visits                          a task     what must be counted
//   count_words, count_rows, file_cells  a pair     its count, filed as child, witness or perfect
//   judge_visits                         a visit    the rules of node.cl
//   order_columns                        a column   its place
//   survey_words                         a word     the rows to keep
//   settle_visits                        a visit    the children to visit, and the frame's size
//   open_frames, place_columns, fill_words, fill_rows, merge_members, report_visits
//   tally_frequent, tally_closed         32 cells   the subsets of a frame's last children
//
// Running sums between the stages number the parts and hand out memory. No kernel has a barrier or
// local memory, and each runs on any number of groups of any size. The host queues the stages, and
// waits only to learn where the round is cut: after `open_visits`, and after `settle_visits`.

#include "build.cl"
#include "expand.cl"
#include "prepare.cl"
