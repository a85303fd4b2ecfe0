//! The stable names of findings.

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The kind of a finding. `scribble-check explain` describes each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Code { $(#[doc = concat!("`", $name, "`")] $variant,)* }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            /// As reports spell it.
            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }
        }
    };
}

codes! {
    Unreadable = "unreadable",
    Syntax = "syntax",
    Unsupported = "unsupported",
    MissingImport = "missing-import",
    UnknownRole = "unknown-role",
    UnknownLoop = "unknown-loop",
    UnknownType = "unknown-type",
    UnknownMessage = "unknown-message",
    UnknownProtocol = "unknown-protocol",
    UnknownProcess = "unknown-process",
    UnknownChannel = "unknown-channel",
    UnknownVariable = "unknown-variable",
    UnknownName = "unknown-name",
    MissingField = "missing-field",
    DuplicateName = "duplicate-name",
    DuplicateVariable = "duplicate-variable",
    WrongArguments = "wrong-arguments",
    TypeMismatch = "type-mismatch",
    SelfMessage = "self-message",
    SilentLoop = "silent-loop",
    Unreachable = "unreachable",
    ReturnFromRecursion = "return-from-recursion",
    ParallelClash = "parallel-clash",
    Connection = "connection",
    UnclearBranch = "unclear-branch",
    UnclearEnd = "unclear-end",
    MessageRace = "message-race",
    LateMessage = "late-message",
    UnhandledCrash = "unhandled-crash",
    Deadlock = "deadlock",
    Starvation = "starvation",
    UnreadMessage = "unread-message",
    BrokenAssumption = "broken-assumption",
    NonLocalAssertion = "non-local-assertion",
    Unsatisfiable = "unsatisfiable",
    NoProgress = "no-progress",
    BrokenInvariant = "broken-invariant",
    DivisionByZero = "division-by-zero",
    AbsentValue = "absent-value",
    Alphabet = "alphabet",
    UnguardedRecursion = "unguarded-recursion",
    NonInjective = "non-injective",
    OutOfRange = "out-of-range",
    Divergence = "divergence",
    PropertyFails = "property-fails",
    Nonconforming = "nonconforming",
    Incompatible = "incompatible",
    Adapter = "adapter",
    UnsupportedType = "unsupported-type",
    Undecided = "undecided",
    Limit = "limit",
    NoSolver = "no-solver",
    Empty = "empty",
    UnusedRole = "unused-role",
    MissingPartner = "missing-partner",
    ModuleName = "module-name",
    UnknownPragma = "unknown-pragma",
    WrongChooser = "wrong-chooser",
    Stops = "stops",
    DeadEnd = "dead-end",
    NeverFires = "never-fires",
    NeverReached = "never-reached",
    NoWayBack = "no-way-back",
    ExtraField = "extra-field",
    LikelyTypo = "likely-typo",
    Rounding = "rounding",
}

impl Code {
    /// The code with this name.
    pub fn named(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// Whether a finding with this code keeps a file from being proved.
    pub fn leaves_undecided(self) -> bool {
        matches!(self, Code::Unsupported | Code::UnsupportedType | Code::Undecided | Code::Limit | Code::NoSolver)
    }
}
