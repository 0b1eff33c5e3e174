package control

// checkStorage passes on what drivers say of their storage clusters.
func (dg *diagnoser) checkStorage() {
	for _, storage := range dg.view.Storage {
		for _, p := range storage.Problems {
			dg.add(Problem{Subject: storage.Service, Message: p.Message, Next: p.Next})
		}
		dg.Warnings = append(dg.Warnings, storage.Warnings...)
	}
}
