"""Everything that users call, at many sizes, each beside its fastest peer."""
