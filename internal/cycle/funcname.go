package cycle

import "strings"

// ShortName returns a function's name as people say it: a method with its type, and
// any other with its package.
func ShortName(function string) string {
	function = withoutPath(function)
	if _, method, ok := strings.Cut(function, ".(*"); ok {
		return strings.Replace(method, ")", "", 1)
	}
	return function
}

// NameInPackage is like ShortName, but has the package of a method too.
func NameInPackage(function string) string {
	return strings.NewReplacer("(*", "", ")", "").Replace(withoutPath(function))
}

// withoutPath drops a function's type arguments, and all of its import path but the last element.
func withoutPath(function string) string {
	open, end := strings.Index(function, "["), strings.LastIndex(function, "]")
	if open >= 0 && end > open {
		function = function[:open] + function[end+1:]
	}
	return function[strings.LastIndex(function, "/")+1:]
}
