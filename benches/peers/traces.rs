//! CSP processes, each with a trace of any length that it accepts.

#[derive(Clone, Copy)]
pub enum Traced {
    /// Hoare's simple vending machine (Communicating Sequential Processes, 1.1.2 X2).
    VendingMachine,
    /// A greedy customer in parallel with a machine that offers a choice (2.2 X1).
    CustomerAndMachine,
    /// A buffer of integers (4.2 X1). No value comes twice, so remembering earlier steps cannot help.
    Buffer,
}

impl Traced {
    pub fn csp(self) -> &'static str {
        match self {
            Self::VendingMachine => "MACHINE = (coin -> choc -> MACHINE)\n",
            Self::CustomerAndMachine => concat!(
                "SHOP = CUSTOMER || MACHINE\n",
                "CUSTOMER = (toffee -> CUSTOMER | choc -> CUSTOMER | coin -> choc -> CUSTOMER)\n",
                "MACHINE = (coin -> (choc -> MACHINE | toffee -> MACHINE))\n",
            ),
            Self::Buffer => "BUFFER = (left?x -> right!x -> BUFFER)\nalpha left = alpha right = integer\n",
        }
    }

    /// One event on each line.
    pub fn events(self, length: usize) -> String {
        let line = |index: usize| match self {
            Self::VendingMachine | Self::CustomerAndMachine => ["coin\n", "choc\n"][index % 2].to_owned(),
            Self::Buffer => format!("{}.{}\n", ["left", "right"][index % 2], index / 2),
        };
        (0..length).map(line).collect()
    }
}
