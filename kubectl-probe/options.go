package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/remote"
)

// options holds the command line's flags and argument.
type options struct {
	kubectl *genericclioptions.ConfigFlags

	// name is the argument of why.
	name            string
	scheduler, node string
	profile, write  string
	overwrite       bool
	passed          passedFlags

	image, namespace, sysAdmin string
	pullSecrets                []string
	deadline                   time.Duration
	dryRun                     bool
}

const imageVariable = "KUBECTL_PROBE_IMAGE"

func (o *options) addKubectlFlags(flags *pflag.FlagSet) {
	o.kubectl = genericclioptions.NewConfigFlags(true)
	o.kubectl.AddFlags(flags)
	// Only the common flags are shown. The command "kubectl options" lists them all.
	flags.VisitAll(func(f *pflag.Flag) {
		f.Hidden = !slices.Contains([]string{"context", "kubeconfig", "namespace"}, f.Name)
	})
	flags.Lookup("namespace").Usage = "The namespace of the pod that you ask about"
}

func (o *options) addCommandFlags(flags *pflag.FlagSet, c command) {
	flags.SortFlags = false
	flags.StringVar(&o.scheduler, "scheduler", "",
		"the scheduler to trace: kube-scheduler, volcano, yunikorn, kueue, a Lease's `NAME`, or NAMESPACE/POD")
	flags.StringVar(&o.node, "node", "", "look for the scheduler on this `NODE`, and nowhere else")
	if c.records {
		flags.StringVar(&o.write, "write", "",
			"also record to this new local `FILE`, compressed if its name ends in .zst or .gz")
		flags.BoolVar(&o.overwrite, "overwrite", false, "let --write replace a file")
	}
	o.passed.add(flags, c.flags)
	flags.StringVar(&o.profile, "profile", "", "the scheduler's profile: a built-in name, or a local `FILE`")
	flags.StringVar(&o.image, "image", cmp.Or(os.Getenv(imageVariable), releaseImage),
		"probe's `IMAGE`; $"+imageVariable+" sets it too")
	flags.StringSliceVar(&o.pullSecrets, "image-pull-secret", nil, "the `SECRET` that lets the node pull the image")
	flags.StringVar(&o.namespace, "probe-namespace", "kube-system", "start the pod in this `NAMESPACE`")
	flags.StringVar(&o.sysAdmin, "sys-admin", "auto",
		"`WHEN` to give the pod CAP_SYS_ADMIN: always, never, or auto if the node's kernel demands it")
	flags.DurationVar(&o.deadline, "deadline", time.Hour, "end after this `TIME`, unless --duration is longer")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the pod's manifest, and start nothing")
}

// complete stores the arguments, and validates the whole command line.
func (o *options) complete(c command, args []string) error {
	if c.takesName {
		o.name = strings.TrimSpace(args[0])
		// probe would mistake such a name for a flag, or for the start of a command.
		if o.name == "" || strings.HasPrefix(o.name, "-") {
			return fmt.Errorf("%q is not a valid name: give the name of a pod, an application or a queue", args[0])
		}
	}
	// probe itself reports an invalid duration.
	duration, _ := time.ParseDuration(o.passed.last("duration"))
	if duration > 0 {
		o.deadline = max(o.deadline, duration+time.Minute)
	}
	o.sysAdmin = strings.ToLower(o.sysAdmin)
	switch {
	case o.scheduler != "" && o.node != "":
		return errors.New("give only one of --scheduler and --node")
	case !slices.Contains([]string{"auto", "always", "never"}, o.sysAdmin):
		return fmt.Errorf("--sys-admin cannot be %q: choose auto, always or never", o.sysAdmin)
	case o.deadline <= 0:
		return errors.New("--deadline must be above 0")
	case o.image == "":
		return fmt.Errorf("this build has no default image: run make image, push the image, "+
			"and name it in --image or $%s", imageVariable)
	case c.hasScreen && !o.dryRun && !isJanitor() && !remote.HasTerminal():
		return errors.New(c.name + " needs a terminal: for a pipe or a file, use trace")
	default:
		return nil
	}
}
