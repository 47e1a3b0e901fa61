package uprobe

import (
	"testing"

	"pgregory.net/rapid"
)

func TestNoEventHasTwoSitesAtOnePlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sites []Site
		perPlace, most := map[uint64]int{}, 0
		for i := range rapid.IntRange(1, 200).Draw(t, "sites") {
			place := rapid.SampledFrom([]uint64{0, 1, 77, 4095}).Draw(t, "place")
			sites = append(sites, Site{Offset: uint64(i)*4096 + place})
			perPlace[place]++
			most = max(most, perPlace[place])
		}
		sets, placed := byDistinctPageOffsets(sites), map[Site]bool{}
		for _, set := range sets {
			taken := map[uint64]bool{}
			for _, s := range set {
				if taken[s.Offset%4096] {
					t.Fatalf("%#x shares its place", s.Offset)
				}
				taken[s.Offset%4096], placed[s] = true, true
			}
		}
		if len(placed) != len(sites) || len(sets) != most {
			t.Fatalf("%d of %d sites are in %d sets, want %d", len(placed), len(sites), len(sets), most)
		}
	})
}
