package store

func (s *State) upgradeExports() {}
