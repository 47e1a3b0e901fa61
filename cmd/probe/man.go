//go:build man

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// With this tag, probe man DIR writes the manual pages. They are dated by SOURCE_DATE_EPOCH.
func init() {
	extraCommands = append(extraCommands, &cobra.Command{
		Use: "man DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "schedprobe"}, args[0])
		},
	})
}
