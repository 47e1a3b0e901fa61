package main

// These functions make a scheduler like kube-scheduler. pods.yaml is its profile.

//go:noinline
func schedulePod(subject, request *object) *result {
	keep(snapshot(subject, request))
	keep(findNodes(subject, request))
	keep(score(subject, request))
	return answer(subject, request)
}

//go:noinline
func snapshot(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func findNodes(subject, request *object) *result {
	keep(preFilter(subject, request))
	keep(filter(subject, request))
	return answer(subject, request)
}

//go:noinline
func preFilter(subject, request *object) *result {
	keep(preFilterPlugin(subject, request))
	return answer(subject, request)
}

//go:noinline
func preFilterPlugin(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func filter(subject, request *object) *result {
	keep(filterNode(subject, request))
	return answer(subject, request)
}

//go:noinline
func filterNode(subject, request *object) *result {
	keep(filterPlugin(subject, request))
	return answer(subject, request)
}

//go:noinline
func filterPlugin(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func score(subject, request *object) *result {
	keep(scorePlugin(subject, request))
	return answer(subject, request)
}

//go:noinline
func scorePlugin(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func handleFailure(subject, request *object) *result {
	keep(describeFailure(subject, request))
	return answer(subject, request)
}

//go:noinline
func describeFailure(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func bindPod(subject, request *object) *result {
	keep(preBind(subject, request))
	keep(bind(subject, request))
	return answer(subject, request)
}

//go:noinline
func preBind(subject, request *object) *result {
	keep(preBindPlugin(subject, request))
	return answer(subject, request)
}

//go:noinline
func preBindPlugin(subject, request *object) *result {
	return answer(subject, request)
}

//go:noinline
func bind(subject, request *object) *result {
	return answer(subject, request)
}
