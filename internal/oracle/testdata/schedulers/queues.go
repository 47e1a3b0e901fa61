package main

// These functions make a scheduler like YuniKorn. queues.yaml is its profile.

//go:noinline
func schedule(subject, request *object) *result {
	keep(replaceInPartition(subject, request))
	keep(tryPartition(subject, request))
	keep(notify(subject, request))
	return answer(subject, request)
}

//go:noinline
func replaceInPartition(subject, request *object) *result {
	keep(replaceInApplication(subject, request))
	return answer(subject, request)
}

//go:noinline
func replaceInApplication(subject, request *object) *result {
	keep(checkPlaceholder(subject, request))
	return answer(subject, request)
}

//go:noinline
func checkPlaceholder(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func tryPartition(subject, request *object) *result {
	keep(tryQueue(subject, request))
	keep(commit(subject, request))
	return answer(subject, request)
}

//go:noinline
func commit(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func notify(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func tryQueue(subject, request *object) *result {
	keep(sortApplications(subject, request))
	keep(tryQueue(subject, request))
	keep(checkRunnable(subject, request))
	keep(tryApplication(subject, request))
	return answer(subject, request)
}

//go:noinline
func sortApplications(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func checkRunnable(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func tryApplication(subject, request *object) *result {
	keep(exceedQuota(subject, request))
	keep(tryNodes(subject, request))
	return answer(subject, request)
}

//go:noinline
func exceedQuota(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func tryNodes(subject, request *object) *result {
	keep(listNodes(subject, request))
	keep(checkSize(subject, request))
	keep(tryNode(subject, request))
	return answer(subject, request)
}

//go:noinline
func listNodes(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func checkSize(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func tryNode(subject, request *object) *result {
	keep(runPredicates(subject, request))
	return answer(subject, request)
}

//go:noinline
func runPredicates(subject, request *object) *result {
	keep(logFailure(subject, request))
	return answer(subject, request)
}

//go:noinline
func logFailure(subject, request *object) *result {
	return answer(subject, request)
}
