package main

import (
	"os"
	"reflect"
	"strconv"
	_ "unsafe" // for linkname

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	"github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-core/pkg/scheduler"
	"go.uber.org/zap"
)

// A core is YuniKorn's core, with a way to halt it between two cycles.
type core struct {
	*entrypoint.ServiceContext
	running bool
}

func startCore(reservations bool) (*core, error) {
	if err := os.Setenv("DISABLE_RESERVATION", strconv.FormatBool(!reservations)); err != nil {
		return nil, err
	}
	config := zap.NewProductionConfig()
	logger, err := config.Build()
	if err != nil {
		return nil, err
	}
	log.InitializeLogger(logger.WithOptions(zap.IncreaseLevel(zap.ErrorLevel)), &config)
	// Every other way to start it serves a REST API on all interfaces.
	return &core{ServiceContext: entrypoint.StartAllServicesWithParams(false, false), running: true}, nil
}

// The core's StartService would also start its monitors, so every pause would leak another set of them.
// The loops are therefore started directly, by their linker names.

//go:linkname scheduleLoop github.com/apache/yunikorn-core/pkg/scheduler.(*Scheduler).internalSchedule
func scheduleLoop(*scheduler.Scheduler)

//go:linkname eventLoop github.com/apache/yunikorn-core/pkg/scheduler.(*Scheduler).handleRMEvent
func eventLoop(*scheduler.Scheduler)

//go:linkname inspectionLoop github.com/apache/yunikorn-core/pkg/scheduler.(*Scheduler).internalInspectOutstandingRequests
func inspectionLoop(*scheduler.Scheduler)

// schedulerLoops are the goroutines of a Scheduler that end on its stop channel.
var schedulerLoops = []func(*scheduler.Scheduler){eventLoop, scheduleLoop, inspectionLoop}

// halt returns once the scheduler's loops have ended, each between two turns.
//
// The core has no pause. Its Stop closes the stop channel for good, and holding
// one of its locks would block it inside a cycle. Sending on the channel ends
// the loops just as closing does, and lets restart start them again.
func (c *core) halt() {
	if !c.running {
		return
	}
	field := reflect.ValueOf(c.Scheduler).Elem().FieldByName("stop")
	stop := *(*chan struct{})(field.Addr().UnsafePointer())
	for range schedulerLoops {
		stop <- struct{}{}
	}
	c.running = false
}

func (c *core) restart() {
	if c.running {
		return
	}
	for _, loop := range schedulerLoops {
		go loop(c.Scheduler)
	}
	c.running = true
}
