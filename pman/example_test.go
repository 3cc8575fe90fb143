package pman_test

import (
	"context"
	"fmt"
	"log"

	"github.com/daytwo/daytwo/pman"
)

func Example() {
	rules, err := pman.ParseRules("rules.yaml", []byte("providers_dir: images\nregex: [images/*]\ndepends_on: {web: [base]}"))
	if err != nil {
		log.Fatal(err)
	}
	table, _, err := rules.Expand(pman.PathTree([]string{"images/base/", "images/db/", "images/web/"}))
	if err != nil {
		log.Fatal(err)
	}
	selection, err := table.Select([]pman.Change{{Path: "images/base/Dockerfile"}})
	for _, p := range selection.Providers {
		fmt.Println(p.Name, p.Causes, err)
	}
	// Output:
	// base [images/base/Dockerfile (line 2)] <nil>
	// db [] <nil>
	// web [its base base is rebuilt] <nil>
}

// shelf is a registry of the caller's own.
type shelf map[string]string

func (s shelf) Digest(_ context.Context, provider, tag string) (string, error) {
	return s[provider+":"+tag], nil
}

func (s shelf) Retag(_ context.Context, provider, digest, tag string) error {
	s[provider+":"+tag] = digest
	return nil
}

func ExampleRetagger() {
	ctx, images := context.Background(), shelf{"db:v1": "abc"}
	publisher := pman.Publisher{Retagger: images, PreviousTag: "v1", NewTag: "v2", MaxParallel: 1}
	plan, err := publisher.Plan(ctx, pman.Selection{Providers: []pman.Provider{{Name: "db"}}})
	if err == nil {
		_, err = publisher.Run(ctx, plan)
	}
	fmt.Println(images, err)
	// Output: map[db:v1:abc db:v2:abc] <nil>
}
