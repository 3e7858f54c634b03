//! Holds a thousand objects in each of Rust's containers, and rests until its input ends.
//! The arguments "shrink" and "intern" cure its two kinds of waste.
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::future::Future;
use std::io::Read;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

const COUNT: usize = 1000;

macro_rules! leaves {
    ($($name:ident)*) => { $(#[derive(Default)] pub struct $name(pub [u64; 7]);)* };
}
leaves!(InVec InRing InHash InTree InSlice InRc InArc InLeft InRight InTrait InFuture InStatic InThread InTask);

pub enum Either {
    Number(usize),
    Left(Box<InLeft>),
    Right { boxed: Box<InRight> },
}

pub trait Animal {}
pub struct Cat {
    pub toy: Box<InTrait>,
}
impl Animal for Cat {}

#[derive(Default)]
pub struct Zoo {
    pub vec: Vec<Box<InVec>>,
    pub ring: VecDeque<Box<InRing>>,
    pub hash: HashMap<usize, Box<InHash>>,
    pub tree: BTreeMap<usize, Box<InTree>>,
    pub slice: Box<[Box<InSlice>]>,
    pub counted: Vec<Rc<InRc>>,
    pub shared: Arc<Mutex<Vec<Arc<InArc>>>>,
    pub either: Vec<Either>,
    pub animals: Vec<Box<dyn Animal>>,
    pub futures: Vec<Pin<Box<dyn Future<Output = u64>>>>,
    pub names: Vec<String>,
    pub interned: Vec<Arc<str>>,
    pub roomy: Vec<Vec<u64>>,
    pub emptied: HashMap<usize, [u64; 30]>,
}

static STATIC: Mutex<Vec<Box<InStatic>>> = Mutex::new(Vec::new());
thread_local!(static PER_THREAD: std::cell::RefCell<Vec<Box<InThread>>> = Default::default());

async fn serve(request: Box<InFuture>) -> u64 {
    std::future::pending::<()>().await;
    request.0[0]
}

fn fill(zoo: &mut Zoo, i: usize) {
    zoo.vec.push(Default::default());
    zoo.ring.push_front(Default::default());
    zoo.hash.insert(i, Default::default());
    zoo.tree.insert(i, Default::default());
    zoo.counted.push(Default::default());
    zoo.shared.lock().unwrap().push(Default::default());
    zoo.either.push(Either::Left(Default::default()));
    zoo.either.push(Either::Right { boxed: Default::default() });
    zoo.either.push(Either::Number(&*zoo.vec[i] as *const InVec as usize));
    zoo.animals.push(Box::new(Cat { toy: Default::default() }));
    zoo.futures.push(Box::pin(serve(Default::default())));
    STATIC.lock().unwrap().push(Default::default());
    PER_THREAD.with(|list| list.borrow_mut().push(Default::default()));
}

fn waste(zoo: &mut Zoo, shrinks: bool, interns: bool) {
    let mut table: HashSet<Arc<str>> = HashSet::new();
    for i in 0..10 * COUNT {
        let name = (i % 7).to_string().repeat(1000);
        if interns {
            table.insert(name.as_str().into());
            zoo.interned.push(table.get(name.as_str()).unwrap().clone());
        } else {
            zoo.names.push(name);
        }
        zoo.roomy.push(Vec::with_capacity(200));
        zoo.roomy[i].push(1);
        if shrinks {
            zoo.roomy[i].shrink_to_fit();
        }
    }
    zoo.emptied.extend((0..50 * COUNT).map(|i| (i, [1; 30])));
    zoo.emptied.retain(|&i, _| i < COUNT);
    if shrinks {
        zoo.emptied.shrink_to_fit();
    }
}

#[cfg(feature = "tokio")]
async fn watch(state: Box<InTask>) -> u64 {
    std::future::pending::<()>().await;
    state.0[0]
}

#[inline(never)]
fn rest() {
    println!("{}", std::process::id());
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

fn main() {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    let mut zoo = Zoo::default();
    zoo.slice = (0..COUNT).map(|_| Default::default()).collect();
    (0..COUNT).for_each(|i| fill(&mut zoo, i));
    waste(&mut zoo, has("shrink"), has("intern"));
    #[cfg(feature = "tokio")]
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    #[cfg(feature = "tokio")]
    runtime.block_on(async {
        (0..COUNT).for_each(|_| drop(tokio::spawn(watch(Default::default()))));
        for _ in 0..COUNT {
            tokio::task::yield_now().await;
        }
    });
    rest();
}
