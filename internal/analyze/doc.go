// Package analyze draws conclusions from the results of an attachment. They are
// structures, which package view puts into English.
//
//   - A Report gathers an attachment. Its Assessment holds the findings.
//   - A Why follows one name, and gives an Answer.
//   - An Overview says where all of the time went, and a Pending holds what waits.
//   - Compare makes a Diff of two assessments.
//   - A Verdict says why one cycle was slow.
//   - A Board holds what the live screen shows.
//
// Shares and counts come from the summary, which has every call that was seen. Kept
// cycles are only examples.
package analyze
